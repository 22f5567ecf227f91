// Delays whose speed alone changes, as under processor sharing. All the clocks of one age alike, so they are kept in a
// virtual time that passes at that speed. Only the first to run out has a real time, and a new speed costs O(1).
#pragma once

#include <clockrace/systems/firing/world.hpp>

namespace clockrace {

class VirtualTimes {
 public:
  void reset(const World& world) { times_.assign(world.plan->delays.virtual_times, {}); }

  // The clock has no firing time until aim().
  void start(World& world, ClockId clock, double duration, double age = 0);
  // After the delay's clocks or speed have changed: queues its first clock. Throws PathFailure.
  void aim(World& world, DelayId delay);

  // Of a clock that is queued.
  const FineTime& due(const World& world, ClockId clock) const { return times_[index(world, clock)].due; }
  double age(World& world, ClockId clock);

 private:
  using Deadline = std::pair<double, ClockId>;  // the virtual time at which a clock runs out

  struct VirtualTime {
    double now = 0, speed = 0;
    FineTime updated, due;
    std::vector<Deadline> deadlines;  // a heap, with stale ones
    ClockId first;                    // the clock that has a real time
  };
  struct VirtualClock {
    double deadline = 0;
    double start = 0;  // the virtual time at which its age was 0
  };

  static std::size_t index(const World& world, Instance instance) {
    return world.plan_of(instance).first_virtual_time + instance.row;
  }
  static std::size_t index(const World& world, ClockId clock) { return index(world, world.instance_of(clock)); }
  VirtualTime& caught_up(World& world, Instance instance);
  bool is_stale(const World& world, const Deadline& deadline, DelayId delay) const;
  void drop_stale(const World& world, VirtualTime& time, DelayId delay, double set_back);

  std::vector<VirtualTime> times_;
  ColumnBy<ClockId, VirtualClock> clocks_;
};

}  // namespace clockrace
