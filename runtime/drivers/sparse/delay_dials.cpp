// Delays whose speed alone changes, as under processor sharing. All the clocks of one age alike, so they are kept in
// the time of a dial that turns at that speed. Only the first to run out has a real time, and a new speed costs O(1).
#include <clockrace/runtime/drivers/sparse/delays.hpp>

#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {

// The dial stops at its first mark. Only rounding could take it further, or the time for which no clock is left.
[[gnu::always_inline]] inline Delays::Dial& Delays::turned_dial(World& world, Instance instance) {
  Dial& dial = dials_[world.plan->families[instance.family].first_dial + instance.row];
  const FineTime present = world.present();
  const double turn = dial.speed * (present - std::exchange(dial.since, present));
  if (turn > 0) dial.reading = std::min(dial.reading + turn, dial.marks.front().first);
  return dial;
}

bool Delays::is_stale(const Dial::Mark& mark, std::uint32_t delay) const {
  const auto [reading, clock] = mark;
  return owners_[clock].status <= spent || delay_of(clock) != delay || dial_marks_[clock] != reading;
}

void Delays::drop_stale_marks(Dial& dial, std::uint32_t delay, double turn_back) {
  std::erase_if(dial.marks, [&](const Dial::Mark& mark) { return is_stale(mark, delay); });
  dial.reading -= turn_back;
  for (auto& [reading, clock] : dial.marks) dial_marks_[clock] = reading -= turn_back;
  std::make_heap(dial.marks.begin(), dial.marks.end(), std::greater<>());
}

// If the new clock's duration would lose digits to the rounding of the reading, the dial is first turned back to 0.
void Delays::start_dialled(World& world, Instance instance, std::uint32_t clock) {
  Dial& dial = turned_dial(world, instance);
  const double duration = draw_plain(world, instance);
  if (clock >= dial_marks_.size()) dial_marks_.resize(owners_.size());
  fine_clock(clock).decimal = false;
  if (dial.marks.empty() || duration < 0x1p-20 * dial.reading) drop_stale_marks(dial, delay_of(clock), dial.reading);
  dial_marks_[clock] = dial.reading + duration;
  dial.marks.emplace_back(dial_marks_[clock], clock);
  std::push_heap(dial.marks.begin(), dial.marks.end(), std::greater<>());
  clocks_.firing_time[clock] = infinity;
  owners_[clock].status = running;
  if (books_) book_start(world, clock);
}

void Delays::aim_dial(World& world, std::uint32_t id) {
  const Instance instance = world.plan->delays.delays[id].instance;
  Dial& dial = turned_dial(world, instance);
  if (dial.marks.size() > 2 * std::size_t{runs_[id].count} + 16) drop_stale_marks(dial, id, 0);
  for (; !dial.marks.empty() && is_stale(dial.marks.front(), id); dial.marks.pop_back())
    std::pop_heap(dial.marks.begin(), dial.marks.end(), std::greater<>());
  if (dial.first != none && owners_[dial.first].status > spent && delay_of(dial.first) == id)
    clocks_.firing_time[dial.first] = infinity;
  dial.first = dial.marks.empty() ? none : dial.marks.front().second;
  dial.speed = dial.first == none ? 0 : pace_of(*world.net, instance, world.state()).speed;
  if (dial.speed == 0) return;
  const FineTime due = end_of_wait(dial.since, std::max(0.0, dial.marks.front().first - dial.reading) / dial.speed);
  fine_[dial.first].due = due;
  clocks_.firing_time[dial.first] = due.time;
  owners_[dial.first].status = running;
  world.enqueue(due, Entrant::clock, dial.first, world.plan->unlimited);
}

}  // namespace clockrace
