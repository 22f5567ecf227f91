#include <clockrace/runtime/drivers/driver.hpp>

#include <numeric>
#include <utility>

namespace clockrace {

void Driver::run(Job& job, std::size_t replicates) {
  job_ = &job;
  open(replicates);
  live_ = 0;
  vacant_ = first_lanes(width_);
  std::iota(seats_.begin(), seats_.end(), 0);
  do {
    if (vacant_) fill_vacant();
    if (!live_) return;
    advance();
  } while (job.goes_on());
  retire(std::exchange(live_, 0));
}

void Driver::fill_vacant() {
  LaneMask idle = 0;
  while (vacant_) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(vacant_));
    vacant_ &= ~lane_bit(lane);
    live_ |= lane_bit(lane);
    guarded(lane, [&] {
      if (job_->fill(lane)) return;
      live_ &= ~lane_bit(lane);
      idle |= lane_bit(lane);
    });
  }
  if (idle) retire(idle);
}

void Driver::fail(std::size_t lane, const PathFailure& failure) {
  release(lane);
  job_->fail(lane, failure);
}

void Driver::resume(std::size_t lane, const ReplicateState& saved, const StreamAddress& address, double target,
                    TallySheet* tallies) {
  assert(net_.pauses);
  const PathStart again{.slots = saved.slots, .address = address, .target = target, .tallies = tallies};
  if (saved.is_initial) return start(lane, again);
  restore(lane, again, saved);
}

void Driver::save(std::size_t lane, double time, ReplicateState& saved) {
  assert(net_.pauses);
  const State slots = state(lane);
  saved.slots.resize(net_.initial.size());
  for (std::size_t slot = 0; slot < saved.slots.size(); ++slot) saved.slots[slot] = slots[slot];
  saved.slots[slot::time] = time;
  saved.events = events(lane);
  saved.is_initial = false;
  saved.arrivals.clear();
  saved.records.clear();
  saved.delays.clear();
  saved.due.clear();
  save_own(lane, time, saved);
}

}  // namespace clockrace
