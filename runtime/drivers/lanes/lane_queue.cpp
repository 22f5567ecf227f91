#include <clockrace/runtime/drivers/lanes/lane_queue.hpp>

#include <clockrace/components/tokens.hpp>
#include <clockrace/systems/messages/failure.hpp>

#include <fmt/format.h>

namespace clockrace {

// The memory of a long queue is given back, as the next replicate may be brief, or another lane need as much.
void LaneQueue::reset(State state) {
  constexpr std::size_t most_kept = 256;
  if (room() > most_kept) *this = LaneQueue(*plan_);
  if (room() == 0) grow();
  tokens_[0] = {};
  free_from(1);
  std::ranges::fill(clocks_, Clock{});
  bag_.clear();
  order_.clear();
  arrived_ = 0;
  for (std::size_t l = 0; l < line_count_; ++l) {
    lines_[l].times.clear();
    lines_[l].due.clear();
    lines_[l].newest = 0;
    show_times(l, state);
  }
}

void LaneQueue::free_from(std::size_t first) {
  free_ = 0;
  for (auto token = static_cast<Token>(room()); token-- > first;) tokens_[token].newer = std::exchange(free_, token);
}

void LaneQueue::grow() {
  const std::size_t old_room = room(), new_room = std::max<std::size_t>(2 * old_room, 2);
  if (new_room * (1 + line_count_) > most_tokens_and_clocks)
    throw PathFailure(Status::bad_count, fmt::format("a place whose tokens are told apart holds {} of them, and the "
                                                     "room for more would pass {} tokens and clocks",
                                                     old_room - 1, most_tokens_and_clocks));
  tokens_.resize(new_room);
  clocks_.resize(new_room * line_count_);
  records_.resize(new_room * attributes_);
  for (Line& line : lines_) line.times.grow(new_room);
  if (plan_->order) order_.grow(new_room);
  free_from(std::max<std::size_t>(old_room, 1));
}

void LaneQueue::suspend_newest(std::size_t l, State state) {
  const QueuePlan::Line& plan = plan_->lines[l];
  const Token token = std::exchange(lines_[l].newest, tokens_[lines_[l].newest].older);
  end_clock(token, l, plan.memory.keeps_duration ? Phase::suspended : Phase::idle, state);
  Clock& own = clock(token, l);
  const double now = state[plan.virtual_time ? plan.virtual_time : slot::time];
  const double left = std::max(0.0, plan.can_tie ? decimal_difference(own.time, now) : own.time - now);
  own.time = plan.memory.keeps_age ? left : own.duration;
}

void LaneQueue::make_last_due(Token token, std::size_t l) {
  std::vector<Token>& due = lines_[l].due;
  std::swap(due[clock(token, l).due_position], due.back());
  std::swap(clock(token, l).due_position, clock(due[clock(token, l).due_position], l).due_position);
}

void LaneQueue::drop_due(Token token, std::size_t l) {
  make_last_due(token, l);
  lines_[l].due.pop_back();
}

double LaneQueue::count_due(std::size_t l, State state) {
  Line& line = lines_[l];
  while (line.times.least() <= end_of_instant(state[slot::time])) {
    const Token token = line.times.first();
    clock(token, l).phase = Phase::due;
    clock(token, l).due_position = static_cast<std::uint32_t>(line.due.size());
    line.due.push_back(token);
    line.times.erase(token);
  }
  show_times(l, state);
  return static_cast<double>(line.due.size());
}

void LaneQueue::choose_due(std::size_t l, Variates& variates) {
  const std::vector<Token>& due = lines_[l].due;
  make_last_due(due[static_cast<std::size_t>(variates.uniform() * static_cast<double>(due.size()))], l);
}

}  // namespace clockrace
