#pragma once

#include <clockrace/runtime/compile.hpp>
#include <clockrace/runtime/data_model.hpp>
#include <clockrace/runtime/likelihood.hpp>
#include <clockrace/runtime/model/setting.hpp>

namespace clockrace {

// A model that is compiled once, and then given new values of its parameters. What it returns, or throws, is just what
// compile(), Likelihood or DataModel would for the description with those settings. Any thread may call it.
class ParametricModel {
 public:
  explicit ParametricModel(ModelDescription description);

  const ModelDescription& description() const;

  // `run` replaces the description's [run]. Drop a result before the next call, which then takes over its tables.
  std::shared_ptr<const CompiledModel> compile(const std::vector<Setting>& settings,
                                               const std::optional<RunDescription>& run = {}) const;
  std::shared_ptr<const Likelihood> likelihood(const std::vector<Setting>& settings,
                                               const std::optional<RunDescription>& run = {}) const;
  std::shared_ptr<const DataModel> with_data(const std::vector<Setting>& settings,
                                             const std::optional<RunDescription>& run = {}) const;

  // How many calls have had to compile the model from the start.
  std::size_t compilations() const;

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

}  // namespace clockrace
