// What a result holds of all the values that one scenario's replicates gave a tally.
#pragma once

#include <clockrace/io/report/selection.hpp>

#include <cmath>

namespace clockrace {

struct TallyTotals {
  double replicates = 0;    // that did not fail
  double contributors = 0;  // those of them that gave a value
  double count = 0, sum = 0, least = INFINITY, greatest = -INFINITY, squares = 0;

  // Joins one replicate, given its tally_statistics.
  void add(const std::array<double, tally_statistics.size()>& statistics);

  // Each is NaN if there are too few values.
  double mean() const;
  double sd() const;
};

// The bins that are not empty, in ascending order.
struct TallyHistogram {
  std::vector<double> values, counts;
};

TallyHistogram read_histogram(ResultReader& reader, const Quantity& tally, std::uint64_t scenario,
                              std::uint64_t element);

// It interpolates between order statistics, as quantiles_of does. The extremes are exact, and the rest are bins'
// values.
double quantile_of(const TallyHistogram& histogram, const TallyTotals& totals, double level);

}  // namespace clockrace
