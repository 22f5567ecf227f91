#include <clockrace/runtime/compile.hpp>

#include <clockrace/runtime/compiler/explain.hpp>
#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/jobs/observation_recorder.hpp>
#include <clockrace/runtime/jobs/recorder.hpp>
#include <clockrace/runtime/jobs/splitter.hpp>
#include <clockrace/runtime/jobs/staged_logs.hpp>
#include <clockrace/runtime/planned_net.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

class PlannedModel final : public CompiledModel {
 public:
  PlannedModel(Net net, const ModelDescription& description, std::shared_ptr<SparsePlan> sparse)
      : planned_(std::move(net), description, std::move(sparse)), samples_(planned_.running(), *planned_.driver) {
    const auto is_recorded = [](const Observation& observation) { return observation.recorded != none; };
    const Net& running = planned_.running();
    // The law of binomial steps depends on where they end, which must be where a filter's do.
    if (std::ranges::any_of(running.observations, is_recorded) ||
        (running.method == Method::binomial && !running.data.empty()))
      timeline_.emplace(running);
  }

  const ResultLayout& layout() const override { return planned_.net.layout; }
  std::size_t lanes() const override { return planned_.driver->lanes(); }
  std::unique_ptr<Worker> make_worker() const override {
    const Net& net = planned_.running();
    if (!net.splitting.levels.empty()) return make_splitter(net, *planned_.driver);
    std::unique_ptr<Worker> recorder = timeline_
                                           ? make_observation_recorder(net, *planned_.driver, samples_, *timeline_)
                                           : make_recorder(net, *planned_.driver, samples_);
    return planned_.staged ? hide_stages(*planned_.staged, std::move(recorder)) : std::move(recorder);
  }
  std::string explain() const override {
    return clockrace::explain(planned_.net) +
           fmt::format("  method {}, {}\n", layout().method, planned_.driver->explanation);
  }

 private:
  PlannedNet planned_;
  SamplePlan samples_;
  std::optional<Timeline> timeline_;
};

}  // namespace

std::unique_ptr<CompiledModel> compile(const ModelDescription& description) {
  return plan_model(description, lower_values(lower_shape(description)), std::make_shared<SparsePlan>());
}

std::unique_ptr<CompiledModel> plan_model(const ModelDescription& description, Lowered lowered,
                                          std::shared_ptr<SparsePlan> sparse) {
  auto& [net, warnings] = lowered;
  auto model = std::make_unique<PlannedModel>(std::move(net), description, std::move(sparse));
  model->warnings = std::move(warnings);
  return model;
}

}  // namespace clockrace
