#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/components/result_layout.hpp>
#include <clockrace/runtime/jobs/log_likelihood.hpp>
#include <clockrace/runtime/model/description.hpp>

#include <span>

namespace clockrace {

struct Lowered;
struct SparsePlan;

// The log-likelihood of paths, censored at the model's horizon, in each of its scenarios. It is the log of a density in
// the times of the firings, and leaves out the order in which tied clocks fired.
class Likelihood {
 public:
  // The model's method, score, proposal and splitting play no part. Throws InputError.
  explicit Likelihood(ModelDescription description);
  // The last step of that, as in plan_model().
  Likelihood(Lowered lowered, std::shared_ptr<SparsePlan> plan);
  Likelihood(Likelihood&&) noexcept;
  ~Likelihood();

  // It has the scenarios, and the transitions that events are numbered by.
  const ResultLayout& layout() const;

  // [scenario][log], computed in parallel. Throws InputError if a log leaves its path open, and RunError if the model
  // fails along one.
  std::vector<LogLikelihood> of(std::span<const EventLog> logs) const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace clockrace
