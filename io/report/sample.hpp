// Statistics over more replicates than fit in memory. Those of a cell leave out the rows in which it is NaN.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace clockrace {

// Some replicates' values of some cells. A cell is one quantity at one time and element.
struct Batch {
  std::size_t rows = 0, cells = 0;
  std::vector<double> values;   // [row, cell]
  std::vector<double> weights;  // [row], or none if all are 1

  double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
};

// Hands over all of its rows, a batch at a time, and the same ones whenever it is called.
struct Sample {
  using Visit = std::function<void(const Batch&)>;

  std::size_t cells = 0;
  std::uint64_t most_rows = 0;
  std::function<void(const Visit&)> scan;
  bool plain_counts = false;  // every value is a whole number below 2^53, and there are no weights
  bool conditional = false;   // its mean is one over only some of the rows, even if none happens to be NaN
};

// Each is NaN where there are too few rows.
struct CellMoments {
  std::uint64_t count = 0, undefined = 0;  // the rows with a value, and those with NaN
  double mean = NAN, sd = NAN, error = NAN;
  // Of the terms y, each a value times its weight. The effective number of some numbers d is sum(|d|)^2 / sum(d^2).
  double hits = INFINITY;             // that of y less its usual value: about how many terms carry the spread
  double effective_terms = INFINITY;  // that of y: about how many carry the mean
  double effective_size = INFINITY;   // that of the weights of all the rows
  bool lacks_weight = false;          // the weights fall short of their mean of 1, in a way that bears on this cell
};

// Of each value times its weight, with n - 1. A weighted mean over only some of the rows is sum(w x) / sum(w).
std::vector<CellMoments> moments_of(const Sample& sample);

// Exact, as [cell, level]. Without weights they interpolate between order statistics, as R and NumPy do by default.
// With weights each is the least value at which the weights so far reach that share of their sum.
std::vector<double> quantiles_of(const Sample& sample, std::span<const double> levels);

}  // namespace clockrace
