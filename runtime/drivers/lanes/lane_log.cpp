#include <clockrace/runtime/drivers/lanes/lane_log.hpp>

#include <algorithm>

namespace clockrace {
namespace {

// The lanes have more streams than the processor follows, so it is told where the next values will go.
template <class Number, std::size_t room>
void append(std::vector<Number>& column, const std::array<Number, room>& values, std::size_t count) {
  column.insert(column.end(), values.begin(), values.begin() + count);
  const auto end = reinterpret_cast<std::uintptr_t>(column.data() + column.size());
  for (std::size_t ahead = 64; ahead <= sizeof values; ahead += 64)
    __builtin_prefetch(reinterpret_cast<const void*>(end + ahead), 1, 2);
}

}  // namespace

void LaneLog::add(LaneTable& table, LaneMask lanes, Row outcome, const Instance* outcomes) {
  if (!held_) held_ = std::make_unique_for_overwrite<Step[]>(most_steps);
  outcomes_ = outcomes;
  Step& step = held_[steps_++];
  step.fired = lanes;
  std::copy_n(table.row(slot::time), table.width(), step.times.begin());
  std::copy_n(table.row(outcome), table.width(), step.outcomes.begin());
  if (steps_ == most_steps) deal_out();
}

void LaneLog::deal_out() {
  LaneMask any = 0;
  for (std::size_t step = 0; step < steps_; ++step) any |= held_[step].fired;
  for_each_lane(any, [&](std::size_t lane) {
    if (logs_[lane]) deal_out(lane, *logs_[lane]);
  });
  steps_ = 0;
}

void LaneLog::deal_out(std::size_t lane, EventLog& log) const {
  std::array<double, most_steps> times;
  std::array<std::uint32_t, most_steps> families, rows;
  std::size_t count = 0;
  std::uint32_t any_row = 0;
  for (const Step& step : std::span(held_.get(), steps_)) {
    const bool fired = step.fired >> lane & 1;
    const Instance instance = outcomes_[fired ? static_cast<std::int64_t>(step.outcomes[lane]) : 0];
    times[count] = step.times[lane];
    families[count] = instance.family;
    any_row |= rows[count] = instance.row;
    count += fired;
  }
  if (count > 4 && any_row == 0 && log.instance.empty() && log.token.empty()) {
    append(log.time, times, count);
    append(log.transition, families, count);
    return;
  }
  for (std::size_t event = 0; event < count; ++event) log.add(times[event], families[event], rows[event], -1);
}

}  // namespace clockrace
