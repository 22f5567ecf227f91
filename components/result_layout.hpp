// The shape of a study's result, known before it runs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clockrace {

// A set as an axis: `labels`, or without them the whole numbers from `first`.
struct Axis {
  std::string name;
  std::size_t size = 0;
  std::vector<std::string> labels;
  std::int64_t first = 0;
};

// A stored quantity. Its elements are in row-major order over `axes`, which index ResultLayout::axes and may repeat.
struct Variable {
  std::string name;
  std::vector<std::uint32_t> axes;
  std::size_t elements = 1;
  bool whole = false;  // stored as int64
};

struct SweptParameter {
  std::string name;
  std::vector<double> values;  // one for each scenario
};

// A family of transitions. Instance i has the member indices[a][i] of axis axes[a].
struct TransitionLabels {
  std::string name;
  std::vector<std::uint32_t> axes;
  std::vector<const std::uint32_t*> indices;  // owned by the simulator
  std::uint32_t instances = 1;
};

struct ResultLayout {
  std::uint64_t scenarios = 1;
  std::uint64_t replicates = 1;  // in each scenario
  std::vector<double> times;
  std::vector<Axis> axes;
  std::vector<Variable> paths;  // sampled at `times`
  // One value for each replicate and element: drawn parameters under their own names, and "outcome/log_weight",
  // "outcome/reached" and "outcome/score_<parameter>".
  std::vector<Variable> extras;
  std::vector<SweptParameter> swept;
  std::vector<TransitionLabels> transitions;
  std::string method;  // the one that runs, never "auto"
  bool approximate = false;
  // The numbers that a file gives its first scenario and replicate. A replay keeps those that it had in its study.
  std::uint64_t first_scenario = 0, first_replicate = 0;
};

}  // namespace clockrace
