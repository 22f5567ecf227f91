#pragma once

#include <clockrace/runtime/model/description.hpp>
#include <clockrace/runtime/study/simulator.hpp>

#include <memory>
#include <string>

namespace clockrace {

struct Lowered;
struct SparsePlan;

class CompiledModel : public Simulator {
 public:
  // What the model means: its sizes, each hazard and clock as used, and the method and driver that run it.
  virtual std::string explain() const = 0;

  // What is allowed, but is more often a mistake. Each has its file and line.
  std::vector<std::string> warnings;
};

// Checks a description and lowers it to columns. Throws InputError. It keeps no reference to the description.
std::unique_ptr<CompiledModel> compile(const ModelDescription& description);

// The last step of that. `sparse` is empty, or has the plan of a model of the same shape that is no longer in use.
std::unique_ptr<CompiledModel> plan_model(const ModelDescription& description, Lowered lowered,
                                          std::shared_ptr<SparsePlan> sparse);

}  // namespace clockrace
