#include <clockrace/runtime/compile.hpp>

#include <clockrace/runtime/compiler/explain.hpp>
#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/jobs/level_pilot.hpp>
#include <clockrace/runtime/jobs/recorder.hpp>
#include <clockrace/runtime/jobs/splitter.hpp>
#include <clockrace/runtime/jobs/staged_logs.hpp>
#include <clockrace/runtime/jobs/visit_recorder.hpp>
#include <clockrace/runtime/planned_net.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace clockrace {
namespace {

class PlannedModel final : public CompiledModel {
 public:
  PlannedModel(Net net, const ModelDescription& description, std::shared_ptr<SparsePlan> sparse)
      : planned_(std::move(net), description, std::move(sparse)), samples_(planned_.running(), *planned_.driver) {
    const auto is_recorded = [](const Observation& observation) { return observation.recorded != none; };
    const Net& running = planned_.running();
    // The law of binomial steps depends on where they end, which must be where a filter's do.
    if (std::ranges::any_of(running.observations, is_recorded) || !running.batches.ends.empty() ||
        (running.method == Method::binomial && !running.data.empty()))
      timeline_.emplace(running);
    ladders_ = running.splitting.has_target ? find_ladders(running, *planned_.driver, warnings)
                                            : std::vector{running.splitting.ladder};
    if (running.splitting.has_target)
      std::ranges::move(ladder_arrays(ladders_), std::back_inserter(planned_.net.layout.arrays));
  }

  const ResultLayout& layout() const override { return planned_.net.layout; }
  std::size_t lanes() const override { return planned_.driver->lanes(); }
  std::unique_ptr<Worker> make_worker() const override {
    const Net& net = planned_.running();
    if (net.splitting) return make_splitter(net, *planned_.driver, ladders_);
    std::unique_ptr<Worker> recorder = timeline_ ? make_visit_recorder(net, *planned_.driver, samples_, *timeline_)
                                                 : make_recorder(net, *planned_.driver, samples_);
    return planned_.staged ? hide_stages(*planned_.staged, std::move(recorder)) : std::move(recorder);
  }
  std::string explain() const override {
    std::string text = clockrace::explain(planned_.net);
    if (planned_.net.splitting.has_target)
      text += fmt::format("  the pilot{} finds levels = [{}] and copies = [{}]\n",
                          ladders_.size() > 1 ? " of scenario 0" : "", fmt::join(ladders_[0].levels, ", "),
                          fmt::join(ladders_[0].copies, ", "));
    return text + fmt::format("  method {}, {}\n", layout().method, planned_.driver->explanation);
  }

 private:
  PlannedNet planned_;
  SamplePlan samples_;
  std::optional<Timeline> timeline_;
  std::vector<Ladder> ladders_;
};

}  // namespace

std::unique_ptr<CompiledModel> compile(const ModelDescription& description) {
  return plan_model(description, lower_values(lower_shape(description)), std::make_shared<SparsePlan>());
}

std::unique_ptr<CompiledModel> plan_model(const ModelDescription& description, Lowered lowered,
                                          std::shared_ptr<SparsePlan> sparse) {
  auto& [net, warnings] = lowered;
  auto model = std::make_unique<PlannedModel>(std::move(net), description, std::move(sparse));
  model->warnings.insert(model->warnings.begin(), warnings.begin(), warnings.end());
  return model;
}

}  // namespace clockrace
