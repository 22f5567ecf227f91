// The mean of a tally is a ratio, m = sum(S) / sum(N), over replicates that each have N values with the sum S. Those
// values depend on each other, but replicates do not. So by the delta method, a replicate stands for the one number
// m + (S - m N) / mean(N), and intervals, differences and gradients treat that as they do any other.
#include <clockrace/io/report/estimates.hpp>

#include <algorithm>

namespace clockrace {

std::vector<TallyTotals> Estimator::tally_totals(const Quantity& tally, std::uint64_t scenario, Cells cells) {
  constexpr std::size_t values_at_once = 1 << 18;
  std::vector<TallyTotals> totals(cells.size());
  const StoredCells stored(tally, cells);
  const std::uint64_t step = divide_up(values_at_once, std::max<std::size_t>(stored.cells.size(), 1));
  std::array<std::vector<double>, tally_statistics.size()> columns;
  std::vector<TallyTotals> own(cells.size());  // of one replicate
  for (std::uint64_t first = 0; first < contents_.replicates && !cells.empty(); first += step) {
    const Range rows = paths(scenario, {first, std::min(first + step, contents_.replicates)});
    for (std::size_t k = 0; k < columns.size(); ++k)
      read_stored(reader_, tally_array(tally.name, tally_statistics[k]), tally.stored_elements, rows, stored.cells,
                  columns[k]);
    const std::vector<bool> is_met = meets(rows);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (!is_met[row]) continue;
      std::ranges::fill(own, TallyTotals());
      std::size_t i = row * stored.cells.size();
      for (const std::size_t owner : stored.owners) {
        own[owner].add({columns[0][i], columns[1][i], columns[2][i], columns[3][i], columns[4][i]});
        ++i;
      }
      for (std::size_t cell = 0; cell < own.size(); ++cell)
        if (const TallyTotals& x = own[cell]; x.replicates > 0)
          totals[cell].add({x.count, x.sum, x.least, x.greatest, x.squares});
    }
  }
  return totals;
}

void Estimator::linearise(const Quantity& tally, Range rows, Cells cells, const std::vector<TallyTotals>& totals,
                          std::vector<double>& sums) {
  std::vector<double> counts;
  read(tally_array(tally.name, "count"), tally, rows, cells, counts);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const TallyTotals& all = totals[i % cells.size()];
    const double excess = all.least == all.greatest ? 0 : sums[i] - all.mean() * counts[i];
    sums[i] = all.mean() + excess * all.replicates / all.count;
  }
}

Estimates Estimator::tally_value(const Quantity& tally, std::uint64_t scenario, Cells cells,
                                 std::span<const double> levels) {
  Estimates estimates{value(tally, scenario, cells)};
  const std::vector<TallyTotals> totals = tally_totals(tally, scenario, cells);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const TallyTotals& all = totals[i];
    Estimate& estimate = estimates.cells[i];
    if (all.contributors < 2) estimate = {.doubt = all.count > 0 && all.replicates > 1 ? Doubt::few_hits : Doubt::none};
    estimate.count = static_cast<std::uint64_t>(all.count);
    estimate.mean = all.mean();
    estimate.sd = all.sd();
    if (estimate.low < 0 && all.least >= 0) estimate.low = 0;
    if (levels.empty() || where_) continue;  // a histogram is of all the replicates
    const TallyHistogram histogram = read_histogram(reader_, tally, scenario, cells[i]);
    for (const double level : levels) estimates.quantiles.push_back(quantile_of(histogram, all, level));
  }
  return estimates;
}

}  // namespace clockrace
