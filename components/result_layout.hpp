// The shape of a study's result, known before it runs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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

// A lone replicate's averages and tallies are also stored for so many batches, under these groups.
inline constexpr std::size_t stored_batches = 80;
inline constexpr char batch_axis[] = "batch-number", batch_group[] = "by-batch/";
inline constexpr char batch_values[] = "by-batch/value/", batch_sums[] = "by-batch/sum/",
                      batch_counts[] = "by-batch/count/";

// Where the levels and copies that a pilot has found are stored.
inline constexpr char found_levels[] = "splitting-levels/level", found_copies[] = "splitting-levels/copies";

// Whether clockrace itself gives this name to an outcome.
inline bool is_own_outcome(std::string_view name) {
  for (const std::string_view own : {"status", "end_time", "events", "log_weight", "hits", "reached", "chain",
                                     "log_likelihood", "stopped", "stop_time"})
    if (name == own) return true;
  return name.starts_with("score_");
}

// The half-width that the 95% interval of a mean is to have, in every scenario and element.
struct Precision {
  std::string of;
  double half_width = 0;
  bool is_relative = false;
  std::uint64_t step = 1;  // a round has a multiple of it, so that every row of a table of draws counts alike
};

// The scenarios for Sobol indices are blocks of points: the samples A and B, A again, and then for each parameter A
// with that one taken from B.
namespace sobol_block {
inline constexpr std::size_t a = 0, b = 1, a_again = 2, first_mixed = 3;
}  // namespace sobol_block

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
  // One value for each replicate and element: drawn parameters under their own names, the outcomes and their batches,
  // and "outcome/log_weight", "outcome/hits", "outcome/reached" and "outcome/score_<parameter>".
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
  std::string fit;                     // if the replicates are drawn given the data: how, and with which settings
  std::optional<double> start;         // the date of time 0, in days from 1970; times are then days
  std::uint64_t sobol_points = 0;      // if the scenarios are laid out for Sobol indices, those of each block
  std::optional<Precision> precision;  // then `replicates` is the most that may run
};

}  // namespace clockrace
