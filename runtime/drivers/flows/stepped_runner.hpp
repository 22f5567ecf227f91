// What the approximate methods do alike between their steps.
#pragma once

#include <clockrace/runtime/drivers/flows/instant.hpp>
#include <clockrace/runtime/drivers/rows/lane_runner.hpp>

namespace clockrace {

struct SteppedPlan {
  explicit SteppedPlan(const Net& net) : observer(net), instant(net) {}

  RowLayout layout;
  ObserverPlan observer;
  InstantPlan instant;
  std::size_t lanes = 1;
  Row barrier = 0;  // the next sample or `at` time, at which a step must end

  // For finding the cause of a failure.
  Graph graph;
  std::vector<Flow> flows;
};

// Throws the PathFailure of the first flow whose hazard is bad in this state, or of a total over max_hazard. Otherwise
// it returns the flow with the largest hazard.
Instance check_hazards(const Net& net, const SteppedPlan& plan, State state);

// Throws the PathFailure of a count that is out of range in this row, which may be a stage.
[[noreturn]] void fail_row(const Net& net, const SteppedPlan& plan, Row row, double count);

template <class Driver>
class SteppedRunner : public LaneRunner<Driver> {
 protected:
  SteppedRunner(const Net& net, const SteppedPlan& plan)
      : LaneRunner<Driver>(net, plan.layout, plan.observer, plan.lanes, plan.instant.events),
        instant_(net, plan.instant),
        stepped_(plan) {}

  InstantSeat& seat(std::size_t lane) { return seats_[this->lanes_[lane].seat]; }

  void add_seats(std::size_t count) {
    while (seats_.size() < count) seats_.emplace_back(this->net_, stepped_.instant);
  }

  void begin_path(std::size_t lane, const StreamAddress& address) {
    seat(lane).variates.seed(derive_stream(address, Purpose::variates));
    instant_.start(this->table_.state(lane), seat(lane));
    arrive(lane);
  }

  // Returns whether the path has stopped. A driver with more to fire has a version of its own.
  bool settle(std::size_t lane) { return instant_.settle(this->table_.state(lane), seat(lane)); }

  // Fires what is due at the lane's time, stores any sample, and ends the path or sets its next barrier.
  void arrive(std::size_t lane) {
    const State state = this->table_.state(lane);
    auto& own = this->lanes_[lane];
    const std::size_t samples = this->times_.size() - 1;
    const bool stopped = static_cast<Driver&>(*this).settle(lane);
    const std::size_t last = stopped ? samples : own.sample + (this->times_[own.sample] <= state[slot::time]);
    if (last > own.sample)
      this->observer_.sample(state, own.seat, own.first_sample + own.sample, own.first_sample + last);
    own.sample = last;
    if (last == samples) return this->end(lane, stopped ? Status::stopped : Status::reached_until, state[slot::time]);
    state[stepped_.barrier] = std::min(this->times_[last], seat(lane).schedule.next());
  }

  Instant instant_;

 private:
  const SteppedPlan& stepped_;
  std::vector<InstantSeat> seats_;
};

}  // namespace clockrace
