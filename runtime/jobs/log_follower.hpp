// Takes a replicate through given events instead of drawing them, for their likelihood.
#pragma once

#include <clockrace/runtime/drivers/sparse/start.hpp>
#include <clockrace/runtime/jobs/log_likelihood.hpp>
#include <clockrace/runtime/jobs/token_choices.hpp>
#include <clockrace/systems/firing/start.hpp>

namespace clockrace {

// Firings on schedule, and immediates that have no rival, may be left out of the events.
class LogFollower {
 public:
  LogFollower(const Net& net, const SparsePlan& plan);
  LogFollower(const LogFollower&) = delete;
  LogFollower& operator=(const LogFollower&) = delete;

  // Throws InputError if the events leave the path open, and PathFailure if the model fails along it.
  LogLikelihood follow(std::uint64_t scenario, const EventLog& log);

 private:
  struct Impossible {
    std::string why;
  };

  // What tells a place's tokens apart, besides their clocks.
  struct PlaceTraits {
    bool arrival_matters = false, order_matters = false;
  };

  static constexpr double most_events_followed = 1e7;  // in all the ways of one log

  bool more() const { return next_ < log_->time.size(); }
  Instance upcoming() const { return {log_->transition[next_], log_->instance_of(next_)}; }
  bool next_is_now(Timing timing);
  std::string event_name() const;

  LogLikelihood follow_one_way();
  void run();
  void settle();
  double next_scheduled() const;
  bool fire_unlisted_schedule();
  void fire_listed();
  ClockId clock_that_fired(Instance instance, std::int64_t number);
  void fire(Instance instance, TokenId own, std::int64_t number);
  void require_possible(const std::string& when);
  double& log_likelihood() { return world_.values[net_.first_functional]; }

  // In log_tokens.cpp.
  void classify_places();
  PoolId pool_named_by(Instance instance) const;
  bool is_named_later(TokenId token);
  TokenId numbered_token(PoolId pool, std::int64_t number);
  bool are_alike(std::uint32_t block, TokenId one, TokenId other) const;
  TokenId take_named(const TokenRequest& taking, std::int64_t number);
  TokenId take_unnamed(const TokenRequest& taking);
  TokenId take(const TokenRequest& taking);

  const Net& net_;
  const SparsePlan& plan_;
  Starter starter_;
  SparseReplicate r_;
  World& world_;
  SparseStart start_;
  const EventLog* log_ = nullptr;
  std::size_t next_ = 0;

  std::vector<PlaceTraits> places_;  // beside Net::blocks
  std::int64_t named_token_ = -1;    // by the event in hand, until it is taken
  // For each pool and token number, the last event that names it. It is filled when first needed.
  std::optional<std::map<std::pair<PoolId, std::int64_t>, std::size_t>> last_mentions_;
  std::map<PoolId, std::vector<TokenId>> numbered_;  // by number, as far as they have been looked for
  TokenChoices choices_;
};

}  // namespace clockrace
