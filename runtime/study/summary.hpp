// Means and standard deviations over each scenario's replicates.
//
// The replicates are the leaves of one fixed binary tree, whose nodes hold the replicates from i 2^k up to (i + 1) 2^k
// or the last. Only siblings are ever joined, so every rounding is the same however the study is cut into blocks,
// checkpoints, shards or ranks, and in whatever order they finish.
#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/components/result_layout.hpp>
#include <clockrace/runtime/study/moments.hpp>
#include <clockrace/runtime/study/tiling.hpp>

#include <map>
#include <optional>

namespace clockrace {

// The finished summaries of a run of scenarios, without their failed paths. With weights w, the mean is the unbiased
// sum(w x) / count, and the variance is sum(w (x - m)^2) / (sum(w) - sum(w^2) / sum(w)) about m = sum(w x) / sum(w).
// A cell in which some paths are NaN is summarised over the others, and its mean is then m.
struct SummaryBlock {
  using Statistic = std::vector<std::vector<double>>;  // [variable][scenario, time, element]

  Range scenarios;
  Statistic mean, sd;
  Statistic undefined;                 // the paths that are NaN; empty if every variable is whole
  Statistic least, greatest;           // the Extremes, if they are kept
  std::vector<double> count;           // the paths that did not fail
  std::vector<double> effective_size;  // sum(w)^2 / sum(w^2)
};

bool has_summary(const ResultLayout& layout);

// They are kept where reading the paths instead would be slow, or impossible.
bool keeps_extremes(const ResultLayout& layout, bool summary_only);

// Which of the layout's extras is outcome/log_weight.
std::optional<std::size_t> log_weight_index(const ResultLayout& layout);

// The scenarios all of whose replicates are among `paths`.
Range whole_scenarios(const ResultLayout& layout, Range paths);

// One thread's scratch for reducing blocks.
class Summariser {
 public:
  explicit Summariser(const ResultLayout& layout, bool keeps_extremes = false);

  // `whole` gets the scenarios that lie inside the block, and `nodes` the largest nodes that hold its other paths.
  void reduce(const ResultBlock& block, SummaryBlock& whole, std::vector<Moments>& nodes);

 private:
  void reduce_leaf(const ResultBlock& block, std::uint64_t path, Moments& node) const;
  bool reduce_bundled(const ResultBlock& block, Range paths, Moments& node) const;
  void reduce_node(const ResultBlock& block, Range paths, Moments& node, std::size_t depth);
  void reduce_top(const ResultBlock& block, Range paths, Moments& node);
  void reduce_nodes(const ResultBlock& block, Range paths, std::vector<Moments>& nodes);

  const ResultLayout& layout_;
  std::optional<std::size_t> log_weight_;
  bool keeps_extremes_;
  std::size_t cells_ = 0;
  std::vector<Range> real_cells_;  // of the variables that are not whole
  std::vector<double> path_;
  std::vector<Moments> scratch_;  // one for each depth
};

// Nodes that wait for their siblings: at most two of each size for every run of paths.
class SummaryForest {
 public:
  explicit SummaryForest(const ResultLayout& layout) : layout_(layout) {}

  // Returns the scenario's summary if this was the last of its nodes.
  std::optional<SummaryBlock> add(Moments node);

  // By first path.
  const std::map<std::uint64_t, Moments>& waiting() const { return waiting_; }

 private:
  bool siblings(const Moments& left, const Moments& right) const;

  const ResultLayout& layout_;
  std::map<std::uint64_t, Moments> waiting_;
};

}  // namespace clockrace
