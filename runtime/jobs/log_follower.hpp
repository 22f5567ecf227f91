// Takes a replicate through given events instead of drawing them, for their likelihood.
#pragma once

#include <clockrace/runtime/drivers/sparse/replicate.hpp>
#include <clockrace/runtime/jobs/token_choices.hpp>
#include <clockrace/runtime/likelihood.hpp>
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
  double next_appointment();
  bool keep_unlisted_appointment();
  void fire_listed();
  std::uint32_t clock_that_fired(Instance instance, std::int64_t number);
  void fire(Instance instance, std::uint32_t own_token, std::int64_t number);
  void require_possible(const std::string& when);
  double& functional() { return r_.world_.values[net_.first_functional]; }

  // In log_tokens.cpp.
  void classify_places();
  std::uint32_t pool_named_by(Instance instance) const;
  bool is_named_later(std::uint32_t token);
  bool are_alike(std::uint32_t block, std::uint32_t one, std::uint32_t other) const;
  std::uint32_t take_named(const SparseReplicate::Taking& taking, std::int64_t number);
  std::uint32_t take_unnamed(const SparseReplicate::Taking& taking);
  std::uint32_t take(const SparseReplicate::Taking& taking);

  const Net& net_;
  const SparsePlan& plan_;
  Starter starter_;
  SparseReplicate r_;
  const EventLog* log_ = nullptr;
  std::size_t next_ = 0;
  std::vector<std::uint32_t> due_;

  std::vector<PlaceTraits> places_;  // beside Net::blocks
  std::int64_t named_token_ = -1;    // by the event in hand, until it is taken
  // For each pool and token number, the last event that names it. It is filled when first needed.
  std::optional<std::map<std::pair<std::uint32_t, std::int64_t>, std::size_t>> last_mentions_;
  TokenChoices choices_;
};

}  // namespace clockrace
