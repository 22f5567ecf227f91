// Estimates over the replicates of one scenario. Failed replicates, NaN and those that --where refuses are left out,
// and weights are applied.
#pragma once

#include <clockrace/io/report/condition.hpp>
#include <clockrace/io/report/intervals.hpp>
#include <clockrace/io/report/selection.hpp>
#include <clockrace/io/report/tally_values.hpp>

#include <optional>

namespace clockrace {

struct Estimates {
  std::vector<Estimate> cells;
  std::vector<double> quantiles;  // [cell, level]; NaN where the result cannot say
};

// What is estimated: a quantity's own value, or else its difference from a scenario or its gradient.
struct Estimand {
  std::optional<std::uint64_t> versus;
  std::string parameter;  // one that has a score
};

struct ReplicateCounts {
  std::uint64_t failed = 0, stopped = 0;
  std::uint64_t kept = 0;  // they did not fail, and meet any condition
};

class Estimator {
 public:
  // The selection must outlive it.
  Estimator(ResultReader& reader, const ResultSelection& selection);

  bool weighted() const { return weighted_; }

  // Whether each replicate's value was kept, and not just their mean and standard deviation.
  bool has_values(const Quantity& quantity) const;

  // The most cells to ask for at once.
  std::size_t most_cells() const;

  // The estimator and the arguments must outlive the sample.
  Sample sample(const Quantity& quantity, std::uint64_t scenario, Cells cells);

  Estimates estimate(const Quantity& quantity, std::uint64_t scenario, Cells cells, std::span<const double> levels,
                     const Estimand& estimand = {});

  // As [row, cell], for consecutive rows of an array whose rows are paths or scenarios.
  void read(const std::string& array, const Quantity& quantity, Range rows, Cells cells, std::vector<double>& out);

  // For each of some paths of one scenario, whether it meets any condition.
  std::vector<bool> meets(Range paths) const { return where_ ? where_->holds(paths) : std::vector(paths.size(), true); }
  ReplicateCounts count(const Positions& scenarios);

 private:
  // Fills a batch with some replicates, and marks those to leave out.
  using Load = std::function<void(Range replicates, Batch& batch, std::vector<bool>& dropped)>;

  Sample batched(std::size_t cells, Load load) const;
  Load values(const Quantity& quantity, std::uint64_t scenario, Cells cells);
  Load differences(const Quantity& quantity, std::uint64_t scenario, std::uint64_t versus, Cells cells);
  std::vector<CellMoments> stored(const Quantity& quantity, std::uint64_t scenario, Cells cells);
  std::vector<CellMoments> plain_moments(const Quantity& quantity, std::uint64_t scenario, Cells cells);
  std::vector<Estimate> value(const Quantity& quantity, std::uint64_t scenario, Cells cells);
  std::vector<Estimate> stored_means(const Quantity& quantity, std::uint64_t scenario, Cells cells);
  std::vector<Estimate> weighted_value(const Quantity& quantity, std::uint64_t scenario, Cells cells);
  std::vector<Estimate> difference(const Quantity& quantity, std::uint64_t scenario, std::uint64_t versus, Cells cells);
  std::vector<Estimate> unpaired_difference(const Quantity& quantity, std::uint64_t scenario, std::uint64_t versus,
                                            Cells cells);
  std::vector<Estimate> gradient(const Quantity& quantity, std::uint64_t scenario, Cells cells,
                                 const std::string& parameter);
  std::vector<double> mean_scores(const Load& load, std::size_t cells, std::uint64_t scenario,
                                  const std::string& parameter);
  void allow_for_chains(const Quantity& quantity, std::array<std::uint64_t, 2> scenarios, std::vector<Estimate>& cells);
  Support support_of(const Quantity& quantity) const;
  Range paths(std::uint64_t scenario, Range replicates) const;

  // In tally_estimates.cpp.
  std::vector<TallyTotals> tally_totals(const Quantity& tally, std::uint64_t scenario, Cells cells);
  void linearise(const Quantity& tally, Range rows, Cells cells, const std::vector<TallyTotals>& totals,
                 std::vector<double>& sums);
  Estimates tally_value(const Quantity& tally, std::uint64_t scenario, Cells cells, std::span<const double> levels);

  ResultReader& reader_;
  const ResultContents& contents_;
  bool weighted_, has_summary_;
  std::optional<Condition> where_;
  Intervals intervals_;
};

}  // namespace clockrace
