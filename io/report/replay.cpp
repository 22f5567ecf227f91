#include <clockrace/io/report/replay.hpp>

#include <clockrace/io/model/overrides.hpp>
#include <clockrace/io/model/read_model.hpp>
#include <clockrace/io/result/run_study.hpp>
#include <clockrace/runtime/compile.hpp>

#include <fmt/format.h>

#include <cmath>

namespace clockrace {
namespace {

// A study whose only replicate has already been run.
class FinishedPath : public Simulator {
 public:
  FinishedPath(ResultLayout layout, const ResultBlock& block) : layout_(std::move(layout)), block_(block) {
    layout_.first_scenario = block.first / layout_.replicates;
    layout_.first_replicate = block.first % layout_.replicates;
    layout_.scenarios = layout_.replicates = 1;
    layout_.sobol_points = 0;
    layout_.precision.reset();
    std::erase_if(layout_.arrays, [](const FixedArray& array) { return array.dimensions[0] == "scenario"; });
    for (SweptParameter& swept : layout_.swept) swept.values = {swept.values[layout_.first_scenario]};
  }

  const ResultLayout& layout() const override { return layout_; }
  std::size_t lanes() const override { return 1; }
  std::unique_ptr<Worker> make_worker() const override { return std::make_unique<Copier>(block_); }

 private:
  struct Copier : Worker {
    explicit Copier(const ResultBlock& block) : finished(block) {}

    bool run(const BlockRequest&, ResultBlock& block) override {
      block = finished;
      block.first = 0;
      if (!finished.histograms.empty()) block.histograms = {{0, finished.histograms.begin()->second}};
      for (Failure& failure : block.failures) failure.path = 0;
      return true;
    }

    const ResultBlock& finished;
  };

  ResultLayout layout_;
  const ResultBlock& block_;
};

bool matches_stored(ResultReader& reader, std::uint64_t path, const ResultLayout& layout, const ResultBlock& block) {
  const auto same = [&](const std::string& array, const std::vector<double>& values) {
    const bool whole = reader.shape(array).whole;
    const std::vector<double> stored = reader.read(array, {path * values.size(), (path + 1) * values.size()});
    return std::equal(values.begin(), values.end(), stored.begin(), [&](double value, double kept) {
      return std::isnan(value) ? std::isnan(kept) || (whole && kept == -1) : value == kept;
    });
  };
  for (std::size_t v = 0; v < layout.paths.size(); ++v)
    if (reader.has(layout.paths[v].name) && !same(layout.paths[v].name, block.paths[v])) return false;
  for (std::size_t t = 0; t < layout.tallies.size(); ++t)
    for (std::size_t k = 0; k < tally_statistics.size(); ++k)
      if (!same(tally_array(layout.tallies[t].name, tally_statistics[k]),
                block.tallies[t * tally_statistics.size() + k]))
        return false;
  return same("outcome/end_time", block.end_time) && same("outcome/events", {static_cast<double>(block.events[0])});
}

}  // namespace

ReplayReport replay(ResultReader& reader, const ReplayOptions& options) {
  const ResultContents& contents = reader.contents();
  if (!contents.fit.empty())
    throw InputError({reader.file()},
                     "the replicates of a fit come from its filters, and cannot be run again one by one");
  Provenance provenance = reader.provenance();
  if (provenance.files.main.empty()) throw InputError({reader.file()}, "it holds no model file to run again");
  ModelDescription description = read_model(provenance.files);
  clockrace::apply(provenance.overrides, description);
  read_draws(provenance.overrides, provenance.files, description);
  const std::unique_ptr<CompiledModel> model = compile(description);
  const ResultLayout& layout = model->layout();
  const std::uint64_t scenario = contents.first_scenario + options.scenario,
                      replicate = contents.first_replicate + options.replicate;
  if (scenario >= layout.scenarios || replicate >= layout.replicates)
    throw InputError({reader.file()}, "the model that it holds has no such replicate");

  ResultBlock block;
  shape_block(block, layout, scenario * layout.replicates + replicate, 1, !layout.approximate);
  model->make_worker()->run({.seed = contents.seed, .keep_going = true}, block);
  if (!matches_stored(reader, options.scenario * contents.replicates + options.replicate, layout, block))
    throw RunError(
        fmt::format("the replay differs from the stored replicate, which clockrace {} ran on {}; replay it with "
                    "that build, on such a processor",
                    contents.version, contents.instruction_set));

  provenance.command = options.command;
  run_study(FinishedPath(layout, block), {.output = options.output,
                                          .seed = contents.seed,
                                          .threads = 1,
                                          .log_events = !layout.approximate,
                                          .keep_going = true,
                                          .provenance = std::move(provenance),
                                          .force = options.force});
  ReplayReport report{layout.approximate ? 0 : block.logs[0].time.size()};
  if (!block.failures.empty()) report.failure = block.failures[0].message;
  return report;
}

}  // namespace clockrace
