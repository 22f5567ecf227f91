// Statistics over more replicates than fit in memory.
#pragma once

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
};

struct SampleMoments {
  std::uint64_t count = 0;
  std::vector<double> mean, sd;  // [cell]; NaN where there are too few rows
};

// Of each value times its weight. The standard deviation has n - 1.
SampleMoments moments_of(const Sample& sample);

// Exact, as [cell, level]. Without weights they interpolate between order statistics, as R and NumPy do by default.
// With weights each is the least value at which the weights so far reach that share of their sum.
std::vector<double> quantiles_of(const Sample& sample, std::span<const double> levels);

}  // namespace clockrace
