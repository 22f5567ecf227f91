// The tokens of one queue in one lane, and their clocks. Those that run are always the oldest tokens'.
#pragma once

#include <clockrace/runtime/drivers/lanes/queue_plan.hpp>
#include <clockrace/systems/queues/tournament.hpp>
#include <clockrace/systems/time/decimal_time.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace {

// `state` is the lane. A token is an index, and 0 is the head of the ring that they form in order of arrival. Neither
// the indices nor any choice depends on how much room there is.
class alignas(64) TokenQueue {
 public:
  using Token = std::uint32_t;

  explicit TokenQueue(const QueuePlan::Queue& plan)
      : plan_(&plan), delays_(static_cast<std::uint32_t>(plan.delays.size())), attributes_(plan.attributes) {}

  void reset(State state);
  std::size_t room() const { return tokens_.size(); }
  // Doubles it. Throws PathFailure if that is too much.
  void grow();
  // Gives back the memory of a long queue, as another lane may need as much. It must then be reset.
  void release();

  // With the attributes in a view. Throws PathFailure if there are too many.
  [[gnu::always_inline]] void add(State state, Row view, double order) {
    if (free_ == 0) [[unlikely]]
      grow();
    const Token token = free_, newest = tokens_[0].older;
    free_ = tokens_[token].newer;
    tokens_[token] = {state[slot::time], newest, 0, arrived_++, static_cast<std::uint32_t>(bag_.size())};
    tokens_[newest].newer = tokens_[0].older = token;
    for (std::size_t k = 0; k < attributes_; ++k) records_[token * attributes_ + k] = state[view + view_slot::id + k];
    if (plan_->has_bag) bag_.push_back(token);
    if (plan_->order) order_.set(token, order, tokens_[token].number);
  }

  [[gnu::always_inline]] Token choose(const QueuePlan::Take& take, Variates& variates) {
    if (take.how == Taking::own) {
      const Service& service = services_[take.delay];
      return service.due.empty() ? service.times.first() : service.due.back();
    }
    if (take.how == Taking::oldest) return plan_->order ? order_.first() : tokens_[0].newer;
    if (take.how == Taking::newest) return tokens_[0].older;
    return bag_[static_cast<std::int64_t>(variates.uniform() * static_cast<double>(bag_.size()))];
  }

  std::uint32_t number(Token token) const { return tokens_[token].number; }
  [[gnu::always_inline]] void show(Token token, State state, Row view) const {
    for (std::size_t k = 0; k < attributes_; ++k) state[view + view_slot::id + k] = records_[token * attributes_ + k];
  }
  // An atom that the rounding of times has missed is the clock's own duration.
  double waited(Token token, const QueuePlan::Take& take, double now) const {
    const double wait = decimal_wait(now, tokens_[token].since);
    if (take.how != Taking::own || !plan_->delays[take.delay].can_tie) return wait;
    const double duration = clocks_[token * delays_ + take.delay].duration;
    return is_within_instant((wait - duration) / 2, now) ? duration : wait;
  }

  [[gnu::always_inline]] void remove(Token token, State state) {
    const Node node = tokens_[token];
    for (std::size_t d = 0; d < delays_; ++d) {
      services_[d].newest = services_[d].newest == token ? node.older : services_[d].newest;
      end_clock(token, d, Phase::idle, state);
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
  [[gnu::always_inline]] void serve_next(std::size_t d, State state, const auto& duration) {
    const QueuePlan::Delay& plan = plan_->delays[d];
    Service& service = services_[d];
    service.newest = tokens_[service.newest].newer;
    const Token token = service.newest;
    Clock& started = clock(token, d);
    if (started.phase == Phase::idle) started.wait = started.duration = duration(token);
    if (plan.virtual_time && state[plan.served] == 0) state[plan.virtual_time] = 0;  // it keeps its digits
    const double now = state[plan.virtual_time ? plan.virtual_time : slot::time];
    started.phase = Phase::running;
    ++state[plan.served];
    service.times.set(token, firing_time(now, started.wait, plan.can_tie));
    show_times(d, state);
  }
  void suspend_newest(std::size_t d, State state);

  // For a tie: how many of a service's clocks are due at the state's time, and then which of them fires.
  double count_due(std::size_t d, State state);
  void choose_due(std::size_t d, Variates& variates);

 private:
  struct Node {
    double since = 0;
    Token older = 0, newer = 0;  // `newer` also links the free tokens
    std::uint32_t number = 0, bag_position = 0;
  };
  enum class Phase : std::uint8_t { idle, suspended, running, due };
  struct Clock {
    double wait = 0;  // from when it last started, or will next start
    double duration = 0;
    std::uint32_t due_position = 0;
    Phase phase = Phase::idle;
  };
  struct Service {
    Tournament times;
    std::vector<Token> due;  // in a tie; they have left `times`, and the last fires next
    Token newest = 0;        // that is served
  };

  Clock& clock(Token token, std::size_t d) { return clocks_[token * delays_ + d]; }

  [[gnu::always_inline]] void end_clock(Token token, std::size_t d, Phase next, State state) {
    const Phase phase = std::exchange(clock(token, d).phase, next);
    if (phase < Phase::running) return;
    --state[plan_->delays[d].served];
    if (phase == Phase::due) [[unlikely]]
      drop_due(token, d);
    services_[d].times.erase(token);
    show_times(d, state);
  }

  [[gnu::always_inline]] void show_times(std::size_t d, State state) {
    const Service& service = services_[d];
    const Row times = plan_->delays[d].times;
    state[times] = service.times.least();
    if (!plan_->delays[d].can_tie) return;
    state[times + 1] = service.times.second_least();
    if (service.due.empty()) [[likely]]
      return;
    state[times + 1] = service.due.size() > 1 ? state[slot::time] : state[times];
    state[times] = state[slot::time];
  }
  void make_last_due(Token token, std::size_t d);
  void drop_due(Token token, std::size_t d);
  void free_from(std::size_t first);

  const QueuePlan::Queue* plan_;
  std::uint32_t delays_, attributes_;
  Token free_ = 0;
  std::uint32_t arrived_ = 0;
  std::vector<Node> tokens_;
  std::vector<Clock> clocks_;  // by token, then delay
  std::array<Service, QueuePlan::most_delays> services_;
  std::vector<double> records_;  // by token
  std::vector<Token> bag_;       // in no order, to draw from
  Tournament order_;
};

}  // namespace clockrace
