#include <clockrace/systems/clocks/virtual_times.hpp>

#include <clockrace/systems/clocks/clock_update.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <functional>

namespace clockrace {

// It stops at its first deadline. Only rounding could take it further, or the time for which no clock is left. On the
// way to a decimal it keeps to decimals, so that the errors of many changes do not add up.
[[gnu::always_inline]] inline VirtualTimes::VirtualTime& VirtualTimes::caught_up(World& world, Instance instance) {
  VirtualTime& time = times_[index(world, instance)];
  const FineTime present = world.present(), updated = std::exchange(time.updated, present);
  if (present == updated) return time;
  time.released.clear();
  if (time.speed == 0 || time.deadlines.empty()) return time;
  const double deadline = time.deadlines.front().time;
  if (!time.decimal) {
    time.now = std::min(time.now + time.speed * std::max(0.0, present - updated), deadline);
  } else if (time.due.time <= end_of_instant(present.time)) {
    time.now = deadline;
  } else {
    time.now = std::min(decimal_time(time.now + time.speed * decimal_difference(present.time, updated.time)), deadline);
  }
  return time;
}

bool VirtualTimes::is_stale(const World& world, const Deadline& deadline, DelayId delay) const {
  const ClockId clock = deadline.clock;
  return !world.clocks.has_firing_time(clock) || world.clocks.delay(clock) != delay ||
         clocks_[clock].draws != deadline.draw;
}

void VirtualTimes::drop_stale(const World& world, VirtualTime& time, DelayId delay, double set_back) {
  std::erase_if(time.deadlines, [&](const Deadline& deadline) { return is_stale(world, deadline, delay); });
  time.now -= set_back;
  for (Deadline& deadline : time.deadlines) {
    deadline.time -= set_back;
    clocks_[deadline.clock].start -= set_back;
  }
  std::ranges::make_heap(time.deadlines, std::greater<>());
}

// If the clock's wait would lose digits to the rounding of the virtual time, that is first set back to 0.
void VirtualTimes::start(World& world, ClockId clock, double duration, double age) {
  const Instance instance = world.instance_of(clock);
  VirtualTime& time = caught_up(world, instance);
  const double wait = duration - age;
  if (time.deadlines.empty() || (wait > 0 && wait < 0x1p-20 * time.now))
    drop_stale(world, time, world.clocks.delay(clock), time.now);
  VirtualClock& own = clocks_.grown_to(clock);
  own = {time.now - age, duration, own.draws + 1};
  const double deadline = world.plan_of(instance).ties && wait > 0 ? decimal_time(time.now + wait) : time.now + wait;
  time.deadlines.push_back({deadline, clock, own.draws});
  std::ranges::push_heap(time.deadlines, std::greater<>());
  world.clocks.firing_time(clock) = infinity;
  world.clocks.activity(clock) = Activity::running;
}

bool VirtualTimes::ends_at_decimal(const World& world, const VirtualTime& time, ClockId clock) const {
  return !is_too_brief_for_decimals(clocks_[clock].duration / time.speed, world.present().time);
}

// Later deadlines, up to this one, differ from that of a decimal only by the rounding of one time or the other.
double VirtualTimes::tie_limit(const VirtualTime& time, double deadline) {
  return deadline + instant_length * std::max(deadline, time.speed * time.due.time);
}

// At the speed 0 they leave the tie, and are due as soon as it is positive.
void VirtualTimes::hold_released(World& world, VirtualTime& time, DelayId delay) {
  for (const Deadline& deadline : std::exchange(time.released, {})) {
    const double duration = clocks_[deadline.clock].duration;
    if (!is_stale(world, deadline, delay)) start(world, deadline.clock, duration, duration);
  }
}

void VirtualTimes::enqueue_first(World& world, VirtualTime& time, bool ties) {
  const double deadline = time.deadlines.front().time;
  time.decimal = ties && ends_at_decimal(world, time, time.first);
  const double left = time.decimal ? decimal_difference(deadline, time.now) : deadline - time.now;
  time.due = end_of_wait(time.updated, std::max(0.0, left) / time.speed);
  double& firing_time = world.clocks.firing_time(time.first);
  firing_time = time.decimal ? std::max(world.now(), decimal_time(time.due.time)) : time.due.time;
  world.clocks.activity(time.first) = Activity::running;
  if (!time.decimal) return world.enqueue(time.due, Entrant::clock, time.first.index(), world.plan->unlimited);
  // A lone entry fires without a tie, so there is another for each child in the heap that may run out with the first.
  const double limit = tie_limit(time, deadline);
  for (const Deadline& next : std::span(time.deadlines).first(std::min<std::size_t>(3, time.deadlines.size())))
    if (next.time <= limit) world.enqueue(firing_time, Entrant::clock, time.first.index(), world.plan->unlimited);
}

void VirtualTimes::aim(World& world, DelayId delay) {
  const Instance instance = world.delay(delay).instance;
  DelayClocks& clocks = world.clocks;
  VirtualTime& time = caught_up(world, instance);
  std::vector<Deadline>& deadlines = time.deadlines;
  if (time.first && clocks.has_firing_time(time.first) && clocks.delay(time.first) == delay)
    clocks.firing_time(time.first) = infinity;
  time.speed = pace_of(*world.net, instance, world.state()).speed;
  if (time.speed == 0) hold_released(world, time, delay);
  if (deadlines.size() > 2 * std::size_t{clocks.running[delay].count} + 16) drop_stale(world, time, delay, 0);
  while (!deadlines.empty() && is_stale(world, deadlines.front(), delay)) {
    std::ranges::pop_heap(deadlines, std::greater<>());
    deadlines.pop_back();
  }
  time.first = deadlines.empty() ? ClockId() : deadlines.front().clock;
  if (time.first && time.speed > 0) enqueue_first(world, time, world.plan_of(instance).ties);
}

std::span<const ClockId> VirtualTimes::release(World& world, ClockId first) {
  const DelayId delay = world.clocks.delay(first);
  VirtualTime& time = caught_up(world, world.delay(delay).instance);
  just_released_.clear();
  if (time.first != first) return {};
  time.first = {};
  time.now = time.deadlines.front().time;
  const double limit = time.decimal ? tie_limit(time, time.now) : time.now;
  while (!time.deadlines.empty() && time.deadlines.front().time <= limit) {
    const Deadline next = time.deadlines.front();
    if (!is_stale(world, next, delay)) {
      if (next.time > time.now && !ends_at_decimal(world, time, next.clock)) break;
      world.clocks.firing_time(next.clock) = world.now();
      time.released.push_back(next);
      just_released_.push_back(next.clock);
    }
    std::ranges::pop_heap(time.deadlines, std::greater<>());
    time.deadlines.pop_back();
  }
  return just_released_;
}

Clock VirtualTimes::value_of(World& world, ClockId clock) {
  const Instance instance = world.instance_of(clock);
  const VirtualTime& time = caught_up(world, instance);
  const VirtualClock& own = clocks_[clock];
  if (!world.plan_of(instance).ties) return undrawn_clock({}, world.now(), time.now - own.start);
  const bool is_released = world.clocks.activity(clock) == Activity::tied;
  Clock value =
      undrawn_clock({time.speed, 1}, world.now(), is_released ? own.duration : decimal_difference(time.now, own.start));
  value.firing_age = own.duration;
  return value;
}

}  // namespace clockrace
