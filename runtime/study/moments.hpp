// Weighted means and sums of squares, joined two at a time (Chan, Golub and LeVeque 1983).
#pragma once

#include <cstdint>
#include <vector>

namespace clockrace {

// A cell in which some paths are NaN. Its mean and squares are those of the others, as are the sums here.
struct Gap {
  std::uint64_t cell = 0, undefined = 0;
  double weight = 0, concentration = 0;
};

// Of a run of paths in one scenario. A cell is one variable at one time and element: [variable][time, element].
struct Moments {
  std::uint64_t first = 0, paths = 0;
  std::uint64_t count = 0;      // the paths that did not fail
  double weight = 0;            // sum(w)
  double concentration = 0;     // sum(w^2) / sum(w)^2, which does not underflow as sum(w^2) would
  std::vector<double> mean;     // sum(w x) / sum(w) in each cell; meaningless while the weight is 0
  std::vector<double> squares;  // sum(w (x - mean)^2); meaningless unless has_squares
  bool has_squares = false;     // more than one path has weight
  std::vector<Gap> gaps;        // by ascending cell
};

// Extends `left` by the paths that follow it. `right` is left with spare memory and no meaning.
void join(Moments& left, Moments& right);

// What joining so many paths of weight 1 in pairs gives, to the last bit, in one pass. The values are [path, cell].
// A cell that would have a gap gets the mean NaN.
constexpr std::size_t bundle_paths = 16;
void reduce_bundle(const double* values, std::size_t cells, double* means, double* squares);

}  // namespace clockrace
