// Reads derived values in a driver's own slots, and leaves those as they were.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>

namespace clockrace {

struct ReadingPlan {
  ReadingPlan(const Net& net, const DriverPlan& driver, const std::vector<Recorded>& values);

  std::vector<std::uint32_t> to_derive;  // what the driver leaves stale
  std::vector<std::uint32_t> borrowed;   // the driver's slots that a reading overwrites
  std::size_t changes = 0;               // of the derived values
  bool reads_time = false;               // or an integral or a maximum
};

class Reading {
 public:
  explicit Reading(const ReadingPlan& plan) : plan_(plan), lent_(plan.borrowed.size()) {}

  // Calls read(state) with the lane as it is at `time`, but for the values that are still to be derived.
  template <class Read>
  void as_of(Driver& driver, std::size_t lane, double time, Read read) {
    const State state = driver.state(lane);
    for (std::size_t k = 0; k < lent_.size(); ++k) lent_[k] = state[plan_.borrowed[k]];
    if (plan_.reads_time) {
      state[slot::time] = time;
      driver.read_accumulated(lane, time);
    }
    read(state);
    for (std::size_t k = 0; k < lent_.size(); ++k) state[plan_.borrowed[k]] = lent_[k];
  }

 private:
  const ReadingPlan& plan_;
  std::vector<double> lent_;  // beside ReadingPlan::borrowed
};

}  // namespace clockrace
