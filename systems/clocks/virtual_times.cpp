#include <clockrace/systems/clocks/virtual_times.hpp>

#include <clockrace/systems/firing/firing.hpp>

#include <functional>

namespace clockrace {

// It stops at its first deadline. Only rounding could take it further, or the time for which no clock is left.
[[gnu::always_inline]] inline VirtualTimes::VirtualTime& VirtualTimes::caught_up(World& world, Instance instance) {
  VirtualTime& time = times_[index(world, instance)];
  const FineTime present = world.present();
  const double passed = time.speed * (present - time.updated);
  time.updated = present;
  if (passed > 0) time.now = std::min(time.now + passed, time.deadlines.front().first);
  return time;
}

bool VirtualTimes::is_stale(const World& world, const Deadline& deadline, DelayId delay) const {
  const ClockId clock = deadline.second;
  return !world.clocks.has_firing_time(clock) || world.clocks.delay(clock) != delay ||
         clocks_[clock].deadline != deadline.first;
}

void VirtualTimes::drop_stale(const World& world, VirtualTime& time, DelayId delay, double set_back) {
  std::erase_if(time.deadlines, [&](const Deadline& deadline) { return is_stale(world, deadline, delay); });
  time.now -= set_back;
  for (auto& [deadline, clock] : time.deadlines) {
    deadline -= set_back;
    clocks_[clock].deadline = deadline;
    clocks_[clock].start -= set_back;
  }
  std::ranges::make_heap(time.deadlines, std::greater<>());
}

// If the clock's wait would lose digits to the rounding of the virtual time, that is first set back to 0.
void VirtualTimes::start(World& world, ClockId clock, double duration, double age) {
  VirtualTime& time = caught_up(world, world.instance_of(clock));
  const double wait = duration - age;
  if (time.deadlines.empty() || wait < 0x1p-20 * time.now) drop_stale(world, time, world.clocks.delay(clock), time.now);
  clocks_.grown_to(clock) = {time.now + wait, time.now - age};
  time.deadlines.emplace_back(time.now + wait, clock);
  std::ranges::push_heap(time.deadlines, std::greater<>());
  world.clocks.firing_time(clock) = infinity;
  world.clocks.activity(clock) = Activity::running;
}

void VirtualTimes::aim(World& world, DelayId delay) {
  const Instance instance = world.delay(delay).instance;
  DelayClocks& clocks = world.clocks;
  VirtualTime& time = caught_up(world, instance);
  std::vector<Deadline>& deadlines = time.deadlines;
  if (deadlines.size() > 2 * std::size_t{clocks.running[delay].count} + 16) drop_stale(world, time, delay, 0);
  while (!deadlines.empty() && is_stale(world, deadlines.front(), delay)) {
    std::ranges::pop_heap(deadlines, std::greater<>());
    deadlines.pop_back();
  }
  if (time.first && clocks.has_firing_time(time.first) && clocks.delay(time.first) == delay)
    clocks.firing_time(time.first) = infinity;
  time.first = deadlines.empty() ? ClockId() : deadlines.front().second;
  time.speed = time.first ? pace_of(*world.net, instance, world.state()).speed : 0;
  if (time.speed == 0) return;
  time.due = end_of_wait(time.updated, std::max(0.0, deadlines.front().first - time.now) / time.speed);
  clocks.firing_time(time.first) = time.due.time;
  clocks.activity(time.first) = Activity::running;
  world.enqueue(time.due, Entrant::clock, time.first.index(), world.plan->unlimited);
}

double VirtualTimes::age(World& world, ClockId clock) {
  return caught_up(world, world.instance_of(clock)).now - clocks_[clock].start;
}

}  // namespace clockrace
