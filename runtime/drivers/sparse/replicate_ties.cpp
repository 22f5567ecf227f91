// Which goes first, of the firings that are due within one instant.
//
// Those at decimal times, which are appointments and atoms, tie: they go by priority and weight. All others have an
// order, which their fine times keep where the rounded ones lose it.
#include <clockrace/runtime/drivers/sparse/replicate_queue.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace {

// The ids in a tie are those of clocks, then the delays of anonymous tokens, then gates.
constexpr std::uint32_t first_anonymous_in_tie = 1U << 30, first_gate_in_tie = 1U << 31;

inline bool SparseReplicate::is_decimal(const ClockQueue::Entry& entry) const {
  const SparsePlan& plan = *world_.plan;
  if (kind_of(entry) == Entrant::clock) return delays_.is_decimal(world_, entry.id);
  if (kind_of(entry) == Entrant::anonymous)
    return plan.families[plan.delays.delays[detail_of(entry)].instance.family].ties;
  return kind_of(entry) == Entrant::appointment;
}

// What keeps only a rounded time, and is due by that, is due at the present.
FineTime SparseReplicate::fine_time(const ClockQueue::Entry& entry) const {
  if (kind_of(entry) == Entrant::channel) return channels_.weights().due(entry.id);
  if (kind_of(entry) == Entrant::clock && delays_.keeps_fine_time(world_, entry.id)) return delays_.due(entry.id);
  return entry.time == world_.present().time ? world_.present() : FineTime{entry.time};
}

bool SparseReplicate::stale(const ImminentQueue::Entry& imminent) const {
  const ClockQueue::Entry entry = rounded(imminent);
  if (stale(entry)) return true;
  const bool keeps_fine_time = kind_of(entry) == Entrant::channel ||
                               (kind_of(entry) == Entrant::clock && delays_.keeps_fine_time(world_, entry.id));
  return keeps_fine_time && fine_time(entry) != imminent.due;
}

FineTime SparseReplicate::first_imminent() {
  ImminentQueue& imminent = world_.imminent;
  if (imminent.size() > purge_imminent_at_) {
    imminent.erase_if([&](const ImminentQueue::Entry& entry) { return stale(entry); });
    purge_imminent_at_ = std::max(least_purge, 4 * imminent.size());
  }
  while (!imminent.empty() && stale(imminent.top())) imminent.pop();
  return imminent.empty() ? FineTime{infinity} : imminent.top().due;
}

[[gnu::always_inline]] inline void SparseReplicate::take_due(const ClockQueue::Entry& entry) {
  if (is_decimal(entry)) {
    due_.push_back(entry);
  } else {
    world_.imminent.push({fine_time(entry), entry.id, entry.stamp});
  }
}

void SparseReplicate::take_instant(double time) {
  for (; first_queued() <= end_of_instant(time); world_.queue.pop()) take_due(world_.queue.top());
}

void SparseReplicate::put_back_due() {
  for (const ClockQueue::Entry& due : due_) world_.queue.push(due.time, due.id, due.stamp);
  due_.clear();
}

void SparseReplicate::enter_tie(const ClockQueue::Entry& entry) {
  if (kind_of(entry) == Entrant::appointment) return gates_.make_due(world_, entry.id);
  const bool anonymous = kind_of(entry) == Entrant::anonymous;
  const std::uint32_t delay = anonymous ? detail_of(entry) : delays_.delay_of(entry.id);
  const Instance instance = world_.plan->delays.delays[delay].instance;
  const TieRank rank = tie_rank(*world_.net, instance, state());
  if (!anonymous) delays_.enter_tie(entry.id, ++tickets_);
  ties_.push(anonymous ? first_anonymous_in_tie + delay : entry.id, rank.priority, rank.weight,
             world_.exponential_for(instance), anonymous ? entry.id : tickets_);
}

SparseReplicate::Pending SparseReplicate::win_tie() {
  while (!ties_.empty()) {
    const std::uint32_t stamp = ties_.top().stamp, id = ties_.pop();
    if (id >= first_gate_in_tie) {
      if (gates_.holds(id - first_gate_in_tie, stamp)) return {Entrant::appointment, id - first_gate_in_tie};
    } else if (id >= first_anonymous_in_tie) {
      if (!lapsed(id - first_anonymous_in_tie)) return {Entrant::anonymous, id - first_anonymous_in_tie, stamp};
    } else if (delays_.holds(id, stamp) && !lapsed(delays_.delay_of(id))) {
      return {Entrant::clock, id};
    }
  }
  gates_.end_instant();
  return {};
}

// Those due enter in order of id, since the queue's own order depends on what else it has held.
SparseReplicate::Pending SparseReplicate::break_tie() {
  const auto key = [](const ClockQueue::Entry& entry) {
    return std::tuple(kind_of(entry), entry.id, kind_of(entry) == Entrant::anonymous ? entry.stamp : 0);
  };
  std::sort(due_.begin(), due_.end(), [&](auto& x, auto& y) { return key(x) < key(y); });
  due_.erase(std::unique(due_.begin(), due_.end(), [&](auto& x, auto& y) { return key(x) == key(y); }), due_.end());
  const bool alone = due_.size() == 1 && kind_of(due_[0]) != Entrant::appointment && ties_.empty() && !gates_.any_due();
  const Pending lone = alone ? untied(due_[0]) : Pending{};
  for (std::size_t k = 0; k < due_.size() && !alone; ++k) enter_tie(due_[k]);
  due_.clear();
  if (alone) return lone;
  gates_.review_scheduled(world_, ties_, first_gate_in_tie);
  return win_tie();
}

SparseReplicate::Pending SparseReplicate::continue_tie() {
  take_instant(now());
  return break_tie();
}

SparseReplicate::Pending SparseReplicate::begin_instant(const ClockQueue::Entry& first) {
  take_due(first);
  take_instant(now());
  if (world_.imminent.empty()) return break_tie();
  put_back_due();
  return {};
}

// Clocks whose fine times are the very same tie, as when a law's draws round to its shift.
SparseReplicate::Pending SparseReplicate::pop_imminent() {
  const FineTime due = world_.imminent.top().due;
  world_.reach(due);
  while (first_imminent() == due) {
    const ClockQueue::Entry entry = rounded(world_.imminent.top());
    if (kind_of(entry) == Entrant::channel && !due_.empty()) break;
    world_.imminent.pop();
    if (kind_of(entry) == Entrant::channel) return untied(entry);
    due_.push_back(entry);
  }
  return break_tie();
}

// As find_next(), by fine times.
SparseReplicate::Pending SparseReplicate::race_imminent() {
  const double soonest = first_imminent().time;
  if (soonest == infinity) return {};
  take_instant(std::min(soonest, first_queued()));
  FineTime decimal{infinity};
  double instant = infinity;
  for (const ClockQueue::Entry& entry : due_) {
    decimal = std::min(decimal, fine_time(entry));
    instant = std::min(instant, entry.time);
  }
  const FineTime clock = first_imminent(), window_end{channels_.window_end()};
  FineTime candidate{infinity};
  if (has_channels_ && !world_.plan->clock_for_each_channel() && channels_.total() > 0)
    candidate = world_.present() + world_.variates.exponential() / channels_.total();
  if (decimal <= std::min({clock, candidate, window_end})) {
    world_.reach(decimal.time == instant ? decimal : FineTime{instant});
    return break_tie();
  }
  put_back_due();
  if (clock <= std::min(candidate, window_end)) return pop_imminent();
  world_.reach(std::min(candidate, window_end));
  if (candidate < window_end) return {Entrant::channel, channels_.try_candidate(world_)};
  channels_.pass_window(world_);
  return {};
}

}  // namespace clockrace
