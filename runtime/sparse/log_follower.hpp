// Takes a replicate through given events instead of drawing them, for their likelihood.
#pragma once

#include <clockrace/runtime/likelihood.hpp>
#include <clockrace/runtime/sparse/replicate.hpp>
#include <clockrace/systems/start.hpp>

namespace clockrace {

// Firings on schedule, and immediates that have no rival, may be left out of the events.
class LogFollower {
 public:
  LogFollower(const Net& net, const SparsePlan& plan) : net_(net), plan_(plan), starter_(net), r_(net, plan) {}

  // Throws InputError if the events leave the path open, and PathFailure if the model fails along it.
  LogLikelihood follow(std::uint64_t scenario, const EventLog& log);

 private:
  struct Impossible {
    std::string why;
  };

  bool more() const { return next_ < log_->time.size(); }
  Instance upcoming() const { return {log_->transition[next_], log_->instance_of(next_)}; }
  bool next_is_now(Timing timing);
  std::string event_name() const;

  void run();
  void settle();
  double next_appointment();
  bool keep_unlisted_appointment();
  void fire_listed();
  std::uint32_t clock_that_fired(Instance instance, std::int64_t number);
  std::uint32_t token_taken(Instance instance, std::uint32_t own_token, std::int64_t number);
  bool all_alike(std::uint32_t pool, std::uint32_t count) const;
  void fire(Instance instance, std::uint32_t own_token, std::int64_t number);
  void require_possible(const std::string& when);
  double& ledger() { return r_.world_.values[net_.first_ledger]; }

  const Net& net_;
  const SparsePlan& plan_;
  Starter starter_;
  SparseReplicate r_;
  const EventLog* log_ = nullptr;
  std::size_t next_ = 0;
  std::vector<std::uint32_t> due_;
};

}  // namespace clockrace
