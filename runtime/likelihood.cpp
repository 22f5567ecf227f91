#include <clockrace/runtime/likelihood.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/drivers/sparse/planning.hpp>
#include <clockrace/runtime/jobs/log_follower.hpp>

#include <tbb/parallel_for.h>
#include <tbb/task_group.h>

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
  tbb::task_group_context group;
  const auto follow = [&](const tbb::blocked_range<std::size_t>& range) {
    // Only the calling thread hears a signal. Its exception cancels the group.
    const InterruptScope scope([&] { return group.is_group_execution_cancelled(); });
    LogFollower follower(parts_->net, *parts_->plan);
    for (std::size_t k = range.begin(); k < range.end(); ++k) {
      poll_interrupt();
      values[k] = follower.follow(k / logs.size(), logs[k % logs.size()]);
    }
  };
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, values.size()), follow, group);
  return values;
}

}  // namespace clockrace
