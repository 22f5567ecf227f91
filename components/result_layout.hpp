// The shape of a study's result, known before it runs.
#pragma once

#include <array>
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
  bool share = false;  // it can only be 0 or 1, so that its mean is a share of the replicates
};

// With a score, "partial-derivative/<parameter>/<observable>" is sampled beside each observable that uses the parameter
// directly. It is NaN where there is none. No name in a model has a hyphen.
inline constexpr char partial_derivatives[] = "partial-derivative/";

// What is stored of a tally for each replicate and element. "squares" adds up the squared deviations from their mean.
inline constexpr std::array tally_statistics{"count", "sum", "min", "max", "squares"};

inline std::string tally_array(const std::string& tally, const char* part) { return "tally/" + tally + "/" + part; }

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

// An array that does not depend on the replicates, such as the data. It has either `values` or `texts`.
struct FixedArray {
  std::string name;
  std::vector<std::string> dimensions;  // a coordinate has one, which is its own name
  std::vector<std::uint64_t> lengths;
  std::vector<double> values;
  std::vector<std::uint32_t> axes;  // the sets that follow those dimensions
  std::vector<std::string> texts;
  bool whole = false;
};

struct ResultLayout {
  std::uint64_t scenarios = 1;
  std::uint64_t replicates = 1;  // in each scenario
  std::vector<double> times;
  std::vector<Axis> axes;
  std::vector<Variable> paths;  // sampled at `times`
  // One value for each replicate and element: drawn parameters under their own names, and "outcome/log_weight",
  // "outcome/hits", "outcome/reached" and "outcome/score_<parameter>".
  std::vector<Variable> extras;
  std::vector<SweptParameter> swept;
  std::vector<TransitionLabels> transitions;
  std::string method;  // the one that runs, never "auto"
  bool approximate = false;
  bool counts_undefined = true;  // whether it has /summary/undefined, which shards written by 0.1.0 lack
  // The numbers that a file gives its first scenario and replicate. A replay keeps those that it had in its study.
  std::uint64_t first_scenario = 0, first_replicate = 0;
  std::vector<Variable> tallies;
  std::vector<std::string> id_columns;  // of the event log, such as "in_S" and "out_I"
  std::vector<FixedArray> arrays;
  std::string fit;  // if the replicates are drawn given the data: how, and with which settings
};

}  // namespace clockrace
