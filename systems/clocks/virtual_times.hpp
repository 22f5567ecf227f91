// Delays whose speed alone changes, as under processor sharing. All the clocks of one age alike, so they are kept in a
// virtual time that passes at that speed. Only the first to run out has a real time, and a new speed costs O(1).
//
// Under a law with atoms, others may run out with the first. They are released to the tie only once that is due.
#pragma once

#include <clockrace/systems/firing/world.hpp>

#include <span>
#include <tuple>

namespace clockrace {

class VirtualTimes {
 public:
  void reset(const World& world) { times_.assign(world.plan->delays.virtual_times, {}); }

  // The clock has no firing time until aim().
  void start(World& world, ClockId clock, double duration, double age = 0);
  // After the delay's clocks or speed have changed: queues its first clock. Throws PathFailure.
  void aim(World& world, DelayId delay);
  // The clock is due, and its law has atoms. Returns it and all that run out with it, or none if that has been done.
  std::span<const ClockId> release(World& world, ClockId first);

  // Of a clock that is queued.
  const FineTime& due(const World& world, ClockId clock) const { return times_[index(world, clock)].due; }
  bool is_decimal(const World& world, ClockId clock) const { return times_[index(world, clock)].decimal; }
  // Of one that runs: its age and, if it can tie, its duration.
  Clock value_of(World& world, ClockId clock);

 private:
  struct Deadline {
    double time;  // the virtual one at which the clock runs out
    ClockId clock;
    std::uint32_t draw;

    bool operator>(const Deadline& other) const { return std::tie(time, clock) > std::tie(other.time, other.clock); }
  };
  struct VirtualTime {
    double now = 0, speed = 0;
    FineTime updated, due;
    bool decimal = false;             // `due` is
    std::vector<Deadline> deadlines;  // a heap, with stale ones
    std::vector<Deadline> released;   // in the present instant, likewise
    ClockId first;                    // the clock that has a real time
  };
  struct VirtualClock {
    double start = 0;  // the virtual time at which its age was 0
    double duration = 0;
    std::uint32_t draws = 0;  // a deadline from an earlier one is stale
  };

  static std::size_t index(const World& world, Instance instance) {
    return world.plan_of(instance).first_virtual_time + instance.row;
  }
  static std::size_t index(const World& world, ClockId clock) { return index(world, world.instance_of(clock)); }
  VirtualTime& caught_up(World& world, Instance instance);
  bool is_stale(const World& world, const Deadline& deadline, DelayId delay) const;
  void drop_stale(const World& world, VirtualTime& time, DelayId delay, double set_back);
  bool ends_at_decimal(const World& world, const VirtualTime& time, ClockId clock) const;
  static double tie_limit(const VirtualTime& time, double deadline);
  void hold_released(World& world, VirtualTime& time, DelayId delay);
  void enqueue_first(World& world, VirtualTime& time, bool ties);

  std::vector<VirtualTime> times_;
  ColumnBy<ClockId, VirtualClock> clocks_;
  std::vector<ClockId> just_released_;
};

}  // namespace clockrace
