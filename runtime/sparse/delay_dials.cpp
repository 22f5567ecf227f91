// Delays whose speed alone changes, as under processor sharing. All the clocks of one age alike, so they are kept in
// the time of a dial that turns at that speed. Only the first to run out has a real time, and a new speed costs O(1).
#include <clockrace/runtime/sparse/delays.hpp>

#include <clockrace/systems/firing.hpp>

namespace clockrace {

Delays::Dial& Delays::turned_dial(World& world, Instance instance) {
  Dial& dial = dials_[world.plan->families[instance.family].first_dial + instance.row];
  dial.reading += dial.speed * (world.now() - std::exchange(dial.since, world.now()));
  return dial;
}

void Delays::start_dialled(World& world, Instance instance, std::uint32_t clock) {
  Dial& dial = turned_dial(world, instance);
  if (dial.marks.empty()) dial.reading = 0;
  dial_marks_.resize(owners_.size());
  dial_marks_[clock] = dial.reading + draw_plain(world, instance);
  dial.marks.emplace_back(dial_marks_[clock], clock);
  std::push_heap(dial.marks.begin(), dial.marks.end(), std::greater<>());
  clocks_.firing_time[clock] = infinity;
  owners_[clock].status = running;
  if (books_) book_start(world, clock);
}

void Delays::aim_dial(World& world, std::uint32_t id) {
  const Instance instance = world.plan->delays.delays[id].instance;
  Dial& dial = turned_dial(world, instance);
  const auto own = [&](std::uint32_t clock) { return owners_[clock].status > spent && delay_of(clock) == id; };
  const auto stale = [&](const Dial::Mark& mark) {
    return !own(mark.second) || dial_marks_[mark.second] != mark.first;
  };
  if (dial.marks.size() > 2 * std::size_t{runs_[id].count} + 16) {
    std::erase_if(dial.marks, stale);
    std::make_heap(dial.marks.begin(), dial.marks.end(), std::greater<>());
  }
  for (; !dial.marks.empty() && stale(dial.marks.front()); dial.marks.pop_back())
    std::pop_heap(dial.marks.begin(), dial.marks.end(), std::greater<>());
  if (dial.first != none && own(dial.first)) clocks_.firing_time[dial.first] = infinity;
  dial.first = dial.marks.empty() ? none : dial.marks.front().second;
  dial.speed = dial.first == none ? 0 : pace_of(*world.net, instance, world.state()).speed;
  if (dial.speed == 0) return;
  clocks_.firing_time[dial.first] = world.now() + std::max(0.0, dial.marks.front().first - dial.reading) / dial.speed;
  owners_[dial.first].status = running;
  enqueue(world, dial.first);
}

}  // namespace clockrace
