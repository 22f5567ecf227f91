// Runs a model, given as TOML text, in memory and on any driver.
#pragma once

#include <clockrace/io/model/read_model.hpp>
#include <clockrace/runtime/compile.hpp>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace model_runs {

using namespace clockrace;

// `auto` takes the lanes where it can. "sparse-direct" and "sparse-exact-leap" are methods kept off them.
// "tau" takes its own steps, however few the tokens.
inline const std::vector<std::string> drivers{
    "auto", "sparse-direct", "first-reaction", "first-to-fire", "next-reaction", "composition-rejection", "rssa"};

inline ModelDescription described(const std::string& toml) {
  return read_model(ModelFiles{"m.toml", {{"m.toml", toml}}});
}

inline ModelDescription on_driver(ModelDescription model, const std::string& driver) {
  const std::string prefix = "sparse-", method = driver.starts_with(prefix) ? driver.substr(prefix.size()) : driver;
  if (method != driver) model.shortcuts.switch_off(Shortcut::lanes);
  if (method == "tau") model.shortcuts.switch_off(Shortcut::exact_for_tau);
  if (method != "auto") model.run.method = method;
  return model;
}

inline std::unique_ptr<CompiledModel> compiled(ModelDescription model, const std::string& driver = "auto") {
  return compile(on_driver(std::move(model), driver));
}

struct Trial {
  std::size_t replicates = 1;  // in each scenario
  std::uint64_t seed = 1;
  bool log = false;
  std::size_t block = 0;       // paths in each block; 0 for all
  bool fresh_workers = false;  // one for each block
};

struct Paths : ResultBlock {
  std::shared_ptr<const CompiledModel> model;

  std::size_t variable(const std::string& name) const {
    const std::vector<Variable>& all = model->layout().paths;
    const auto found = std::find_if(all.begin(), all.end(), [&](const Variable& x) { return x.name == name; });
    if (found == all.end()) throw std::out_of_range(name + " is not recorded");
    return static_cast<std::size_t>(found - all.begin());
  }

  // One path's samples, time by time.
  std::vector<double> path(const std::string& name, std::size_t number = 0) const {
    const std::vector<double>& values = paths[variable(name)];
    const std::size_t size = values.size() / count;
    return {values.data() + number * size, values.data() + (number + 1) * size};
  }

  // Every path's value at one sample.
  std::vector<double> at(const std::string& name, std::size_t sample, std::size_t element = 0) const {
    const std::size_t v = variable(name), elements = model->layout().paths[v].elements;
    std::vector<double> values;
    for (std::size_t i = sample * elements + element; i < paths[v].size(); i += paths[v].size() / count)
      values.push_back(paths[v][i]);
    return values;
  }

  std::vector<double> last(const std::string& name, std::size_t element = 0) const {
    return at(name, model->layout().times.size() - 1, element);
  }

  bool on_lanes() const { return model->lanes() > 1; }

  void append(const ResultBlock& block) {
    const auto join = [](auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
    paths.resize(block.paths.size());
    extras.resize(block.extras.size());
    for (std::size_t v = 0; v < paths.size(); ++v) join(paths[v], block.paths[v]);
    for (std::size_t v = 0; v < extras.size(); ++v) join(extras[v], block.extras[v]);
    join(status, block.status);
    join(end_time, block.end_time);
    join(events, block.events);
    join(logs, block.logs);
    join(failures, block.failures);
    count += block.count;
  }
};

// Failed paths are marked, as with --keep-going.
inline Paths run(std::shared_ptr<const CompiledModel> model, const Trial& trial) {
  Paths result;
  result.model = std::move(model);
  const ResultLayout& layout = result.model->layout();
  const std::size_t total = layout.scenarios * layout.replicates;
  std::unique_ptr<Worker> worker;
  ResultBlock block;
  while (result.count < total) {
    if (!worker || trial.fresh_workers) worker = result.model->make_worker();
    shape_block(block, layout, result.count, std::min(total - result.count, trial.block ? trial.block : total),
                trial.log);
    worker->run({.seed = trial.seed, .keep_going = true}, block);
    result.append(block);
  }
  return result;
}

inline Paths run(ModelDescription model, const std::string& driver = "auto", const Trial& trial = {}) {
  model.run.replicates = std::to_string(trial.replicates);
  return run(compiled(std::move(model), driver), trial);
}

inline Paths run(const std::string& toml, const std::string& driver = "auto", const Trial& trial = {}) {
  return run(described(toml), driver, trial);
}

}  // namespace model_runs
