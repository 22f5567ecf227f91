#include <clockrace/runtime/likelihood.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/drivers/sparse/planning.hpp>
#include <clockrace/runtime/jobs/log_follower.hpp>
#include <clockrace/runtime/study/parallel.hpp>

namespace clockrace {
namespace {

Lowered lower_for_likelihood(ModelDescription description) {
  leave_out_sampling(description);
  return lower_values(lower_shape(description), Task::likelihood);
}

}  // namespace

struct Likelihood::Parts {
  Net net;
  std::shared_ptr<SparsePlan> plan;
};

Likelihood::Likelihood(ModelDescription description)
    : Likelihood(lower_for_likelihood(std::move(description)), std::make_shared<SparsePlan>()) {}

Likelihood::Likelihood(Lowered lowered, std::shared_ptr<SparsePlan> plan)
    : parts_(std::make_unique<const Parts>(Parts{std::move(lowered.net), std::move(plan)})) {
  *parts_->plan = plan_sparse(parts_->net, Method::next_reaction, std::move(*parts_->plan));
}

Likelihood::Likelihood(Likelihood&&) noexcept = default;
Likelihood::~Likelihood() = default;

const ResultLayout& Likelihood::layout() const { return parts_->net.layout; }

std::vector<LogLikelihood> Likelihood::of(std::span<const EventLog> logs) const {
  std::vector<LogLikelihood> values(layout().scenarios * logs.size());
  for_each_range(values.size(), 1, [&](std::size_t first, std::size_t last) {
    LogFollower follower(parts_->net, *parts_->plan);
    for (std::size_t k = first; k < last; ++k) {
      poll_interrupt();
      values[k] = follower.follow(k / logs.size(), logs[k % logs.size()]);
    }
  });
  return values;
}

}  // namespace clockrace
