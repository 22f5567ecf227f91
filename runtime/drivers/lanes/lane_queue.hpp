// The tokens of one queue in one lane, and their clocks. Those that run are always the oldest tokens'.
#pragma once

#include <clockrace/runtime/drivers/lanes/queue_plan.hpp>
#include <clockrace/systems/queues/tournament.hpp>
#include <clockrace/systems/time/decimal_time.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace {

// `state` is the lane. A token is an index, and 0 is the head of the ring that they form in order of arrival. Neither
// the indices nor any choice depends on how much room there is.
class LaneQueue {
 public:
  using Token = std::uint32_t;

  explicit LaneQueue(const QueuePlan::Queue& plan)
      : plan_(&plan), lines_(plan.lines.size()), line_count_(lines_.size()), attributes_(plan.attributes) {}

  void reset(State state);
  std::size_t room() const { return tokens_.size(); }

  // With the attributes in a view. Throws PathFailure if there are too many.
  [[gnu::always_inline]] void add(State state, Row view, double order) {
    if (free_ == 0) [[unlikely]]
      grow();
    const Token token = free_, newest = tokens_[0].older;
    free_ = tokens_[token].newer;
    tokens_[token] = {state[slot::time], newest, 0, arrived_++, static_cast<std::uint32_t>(bag_.size())};
    tokens_[newest].newer = tokens_[0].older = token;
    for (std::size_t k = 0; k < attributes_; ++k) records_[token * attributes_ + k] = state[view + view::id + k];
    if (plan_->has_bag) bag_.push_back(token);
    if (plan_->order) order_.set(token, order, tokens_[token].number);
  }

  [[gnu::always_inline]] Token choose(const QueuePlan::Take& take, Variates& variates) {
    if (take.how == Taking::own) {
      const Line& line = lines_[take.line];
      return line.due.empty() ? line.times.first() : line.due.back();
    }
    if (take.how == Taking::oldest) return plan_->order ? order_.first() : tokens_[0].newer;
    if (take.how == Taking::newest) return tokens_[0].older;
    return bag_[static_cast<std::int64_t>(variates.uniform() * static_cast<double>(bag_.size()))];
  }

  std::uint32_t number(Token token) const { return tokens_[token].number; }
  [[gnu::always_inline]] void show(Token token, State state, Row view) const {
    for (std::size_t k = 0; k < attributes_; ++k) state[view + view::id + k] = records_[token * attributes_ + k];
  }
  // An atom that the rounding of times has missed is the clock's own duration.
  double waited(Token token, const QueuePlan::Take& take, double now) const {
    const double wait = decimal_wait(now, tokens_[token].since);
    if (take.how != Taking::own || !plan_->lines[take.line].can_tie) return wait;
    const double duration = clocks_[token * line_count_ + take.line].duration;
    return is_within_instant((wait - duration) / 2, now) ? duration : wait;
  }

  [[gnu::always_inline]] void remove(Token token, State state) {
    const Node node = tokens_[token];
    for (std::size_t l = 0; l < line_count_; ++l) {
      lines_[l].newest = lines_[l].newest == token ? node.older : lines_[l].newest;
      end_clock(token, l, Phase::idle, state);
    }
    tokens_[node.older].newer = node.newer;
    tokens_[node.newer].older = node.older;
    tokens_[token].newer = std::exchange(free_, token);
    if (plan_->order) order_.erase(token);
    if (!plan_->has_bag) return;
    bag_[node.bag_position] = bag_.back();
    tokens_[bag_.back()].bag_position = node.bag_position;
    bag_.pop_back();
  }

  // Runs the clock of the oldest token that has none running. duration(token) draws a new one.
  [[gnu::always_inline]] void serve_next(std::size_t l, State state, const auto& duration) {
    const QueuePlan::Line& plan = plan_->lines[l];
    Line& line = lines_[l];
    const Token token = line.newest = tokens_[line.newest].newer;
    Clock& own = clock(token, l);
    if (own.phase == Phase::idle) own.time = own.duration = duration(token);
    if (plan.virtual_time) state[plan.virtual_time] *= static_cast<int>(state[plan.served] > 0);  // it keeps its digits
    const double now = state[plan.virtual_time ? plan.virtual_time : slot::time];
    own.time = plan.can_tie ? std::max(now, decimal_time(now + own.time)) : now + own.time;
    own.phase = Phase::running;
    ++state[plan.served];
    line.times.set(token, own.time);
    show_times(l, state);
  }
  void suspend_newest(std::size_t l, State state);

  // For a tie: how many of a line's clocks are due at the state's time, and then which of them fires.
  double count_due(std::size_t l, State state);
  void choose_due(std::size_t l, Variates& variates);

 private:
  struct Node {
    double since = 0;
    Token older = 0, newer = 0;  // `newer` also links the free tokens
    std::uint32_t number = 0, bag_position = 0;
  };
  enum class Phase : std::uint8_t { idle, suspended, running, due };
  struct Clock {
    double time = 0;  // when it fires, or while it is suspended its wait when it next runs
    double duration = 0;
    std::uint32_t due_position = 0;
    Phase phase = Phase::idle;
  };
  struct Line {
    Tournament times;
    std::vector<Token> due;  // in a tie; they have left `times`, and the last fires next
    Token newest = 0;        // that is served
  };

  Clock& clock(Token token, std::size_t l) { return clocks_[token * line_count_ + l]; }

  [[gnu::always_inline]] void end_clock(Token token, std::size_t l, Phase next, State state) {
    const Phase phase = std::exchange(clock(token, l).phase, next);
    state[plan_->lines[l].served] -= static_cast<int>(phase >= Phase::running);
    if (phase == Phase::due) [[unlikely]]
      drop_due(token, l);
    lines_[l].times.erase(token);
    show_times(l, state);
  }

  [[gnu::always_inline]] void show_times(std::size_t l, State state) {
    const Line& line = lines_[l];
    const Row times = plan_->lines[l].times;
    state[times] = line.times.least();
    if (!plan_->lines[l].can_tie) return;
    state[times + 1] = line.times.second_least();
    if (line.due.empty()) [[likely]]
      return;
    state[times + 1] = line.due.size() > 1 ? state[slot::time] : state[times];
    state[times] = state[slot::time];
  }
  void make_last_due(Token token, std::size_t l);
  void drop_due(Token token, std::size_t l);
  void free_from(std::size_t first);
  void grow();

  const QueuePlan::Queue* plan_;
  std::vector<Line> lines_;
  std::size_t line_count_, attributes_;
  std::vector<Node> tokens_;
  std::vector<Clock> clocks_;    // by token, then line
  std::vector<double> records_;  // by token
  std::vector<Token> bag_;       // in no order, to draw from
  Tournament order_;
  Token free_ = 0;
  std::uint32_t arrived_ = 0;
};

}  // namespace clockrace
