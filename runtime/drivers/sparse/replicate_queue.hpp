// Reading the queue: the part of SparseReplicate that is inlined wherever it looks for the next firing.
#pragma once

#include <clockrace/runtime/drivers/sparse/replicate_firing.hpp>

namespace clockrace {

[[gnu::always_inline]] inline bool SparseReplicate::lapsed(std::uint32_t delay) const {
  return world_.values[world_.plan->delays.delays[delay].other] == 0;
}

// A clock may have passed to another delay that is due at the same decimal, so the entry's own slot is not enough.
[[gnu::always_inline]] inline bool SparseReplicate::stale(const ClockQueue::Entry& entry) const {
  if (kind_of(entry) == Entrant::clock)
    return world_.values[detail_of(entry)] == 0 || !delays_.fires_at(entry.id, entry.time) ||
           lapsed(delays_.delay_of(entry.id));
  if (kind_of(entry) == Entrant::anonymous) return has_contacts_ && lapsed(detail_of(entry));
  return kind_of(entry) == Entrant::channel && channels_.weights().firing_time(entry.id) != entry.time;
}

[[gnu::always_inline]] inline double SparseReplicate::first_queued() {
  ClockQueue& queue = world_.queue;
  if (queue.size() > purge_at_) [[unlikely]]
    purge();
  for (; !queue.empty(); queue.pop()) {
    if (queue.top().time > prefetched_until_) [[unlikely]] {
      if (queue.at_hand().size() > 4) delays_.prefetch(world_);
      prefetched_until_ = queue.at_hand().front().time;
    }
    if (!stale(queue.top())) return queue.top().time;
  }
  return infinity;
}

[[gnu::always_inline]] inline SparseReplicate::Pending SparseReplicate::untied(const ClockQueue::Entry& entry) {
  if (kind_of(entry) == Entrant::anonymous) return {Entrant::anonymous, detail_of(entry), entry.id};
  return {kind_of(entry), kind_of(entry) == Entrant::channel ? channels_.try_clock(world_, entry.id) : entry.id};
}

}  // namespace clockrace
