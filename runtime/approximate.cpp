#include <clockrace/runtime/approximate.hpp>

#include <clockrace/runtime/compiler/explain.hpp>
#include <clockrace/runtime/compiler/study_keys.hpp>
#include <clockrace/runtime/drivers/leaping/leap_worker.hpp>
#include <clockrace/runtime/drivers/ode/ode_worker.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

constexpr std::size_t most_terms = 10'000'000;
constexpr double most_steps = 1e12;

void require_feasible(const ModelDescription& description, const Net& net) {
  const RunDescription& run = description.run;
  const auto fail = [&](const std::string& cause) {
    throw InputError(run.method.source, fmt::format("the method {} {}", method_name(net.method), cause));
  };
  const std::pair<bool, std::string_view> exact_only[]{{!run.score.empty(), "`score`"},
                                                       {!description.proposal.empty(), "[proposal]"},
                                                       {description.splitting.has_value(), "[splitting]"}};
  for (const auto& [wanted, feature] : exact_only)
    if (wanted) fail(fmt::format("is approximate, and {} needs an exact method", feature));
  if (const std::size_t terms = net.initial.size() + LaneGraph::written_size(net); terms > most_terms)
    fail(fmt::format("writes out every instance, which takes {} terms here; the limit is {}", terms, most_terms));
  if (net.dt > 0 && net.until() / net.dt > most_steps)
    fail(fmt::format("would take {:g} steps of dt = {}; the limit is {:g}", net.until() / net.dt, net.dt, most_steps));
}

std::string stepping(const Net& net) {
  if (net.dt == 0) return "an adaptive step";
  return fmt::format(fmt::runtime(net.method == Method::ode ? "an adaptive step of at most {}"
                                                            : "a step of {}, or less where that is too long"),
                     net.dt);
}

template <class Plan>
class ApproximateModel final : public CompiledModel {
 public:
  explicit ApproximateModel(Net net) : net_(std::move(net)), plan_(net_) {}

  const ResultLayout& layout() const override { return net_.layout; }
  std::size_t lanes() const override { return lane_kernels(plan_.lanes).width; }
  std::unique_ptr<Worker> make_worker() const override { return clockrace::make_worker(net_, plan_); }
  std::string explain() const override {
    Row stages = 0;
    for (const Stages& delay : plan_.instant.stages) stages += delay.count;
    return clockrace::explain(net_) + fmt::format("  method {}, which is approximate, with {}{}\n", net_.layout.method,
                                                  stepping(net_),
                                                  stages ? fmt::format("; delays become {} stages", stages) : "");
  }

 private:
  Net net_;
  Plan plan_;
};

}  // namespace

std::unique_ptr<CompiledModel> compile_approximate(const ModelDescription& description, Net net) {
  require_feasible(description, net);
  net.layout.method = method_name(net.method);
  if (net.method == Method::ode) return std::make_unique<ApproximateModel<OdePlan>>(std::move(net));
  return std::make_unique<ApproximateModel<LeapPlan>>(std::move(net));
}

}  // namespace clockrace
