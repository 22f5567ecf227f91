#include <clockrace/runtime/drivers/lanes/token_queue.hpp>

#include <clockrace/components/tokens.hpp>
#include <clockrace/systems/messages/failure.hpp>

#include <fmt/format.h>

namespace clockrace {

void TokenQueue::release() {
  if (room() > QueuePlan::short_room) *this = TokenQueue(*plan_);
}

void TokenQueue::reset(State state) {
  release();
  if (room() == 0) grow();
  tokens_[0] = {};
  free_from(1);
  std::ranges::fill(clocks_, Clock{});
  bag_.clear();
  order_.clear();
  arrived_ = 0;
  for (std::size_t d = 0; d < delays_; ++d) {
    services_[d].times.clear();
    services_[d].due.clear();
    services_[d].newest = 0;
    if (const Row time = plan_->delays[d].virtual_time) state[time] = 0;
    show_times(d, state);
  }
}

void TokenQueue::free_from(std::size_t first) {
  free_ = 0;
  for (auto token = static_cast<Token>(room()); token-- > first;) tokens_[token].newer = std::exchange(free_, token);
}

void TokenQueue::grow() {
  const std::size_t old_room = room(), new_room = std::max<std::size_t>(2 * old_room, 2);
  if (old_room * (1 + delays_) > most_tokens_and_clocks)
    throw PathFailure(Status::bad_count, fmt::format("a place whose tokens are told apart holds {} of them, and the "
                                                     "room for more would pass {} tokens and clocks",
                                                     old_room - 1, most_tokens_and_clocks));
  tokens_.resize(new_room);
  clocks_.resize(new_room * delays_);
  records_.resize(new_room * attributes_);
  for (Service& service : std::span(services_).first(delays_)) service.times.grow(new_room);
  if (plan_->order) order_.grow(new_room);
  free_from(std::max<std::size_t>(old_room, 1));
}

void TokenQueue::suspend_newest(std::size_t d, State state) {
  const QueuePlan::Delay& plan = plan_->delays[d];
  const Token token = std::exchange(services_[d].newest, tokens_[services_[d].newest].older);
  Clock& suspended = clock(token, d);
  const double now = state[plan.virtual_time ? plan.virtual_time : slot::time];
  const double end = suspended.phase == Phase::due ? now : services_[d].times.key(token);
  suspended.wait = plan.memory.keeps_age ? time_left(end, now, plan.can_tie) : suspended.duration;
  end_clock(token, d, plan.memory.keeps_duration ? Phase::suspended : Phase::idle, state);
}

void TokenQueue::make_last_due(Token token, std::size_t d) {
  std::vector<Token>& due = services_[d].due;
  const Token last = due.back();
  std::swap(due[clock(token, d).due_position], due.back());
  std::swap(clock(token, d).due_position, clock(last, d).due_position);
}

void TokenQueue::drop_due(Token token, std::size_t d) {
  make_last_due(token, d);
  services_[d].due.pop_back();
}

double TokenQueue::count_due(std::size_t d, State state) {
  Service& service = services_[d];
  while (service.times.least() <= end_of_instant(state[slot::time])) {
    const Token token = service.times.first();
    clock(token, d).phase = Phase::due;
    clock(token, d).due_position = static_cast<std::uint32_t>(service.due.size());
    service.due.push_back(token);
    service.times.erase(token);
  }
  show_times(d, state);
  return static_cast<double>(service.due.size());
}

void TokenQueue::choose_due(std::size_t d, Variates& variates) {
  const std::vector<Token>& due = services_[d].due;
  make_last_due(due[static_cast<std::size_t>(variates.uniform() * static_cast<double>(due.size()))], d);
}

}  // namespace clockrace
