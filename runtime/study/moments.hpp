// Weighted means and sums of squares, joined two at a time (Chan, Golub and LeVeque 1983).
#pragma once

#include <cstdint>
#include <vector>

namespace clockrace {

// A cell in which some paths are NaN. Its mean and squares are those of the others, as are the sums here.
struct MissingCell {
  std::uint64_t cell = 0, undefined = 0;
  double weight = 0, concentration = 0;
};

// By cell, over those of some paths that are among their scenario's first; empty if none is. A rare event hardly shows
// in so few, so an extreme is then the usual value, which the mean and sd do not tell.
struct Extremes {
  static constexpr std::uint64_t early_replicates = 128;
  std::vector<double> least, greatest;
};

// NaN widens nothing.
void widen(Extremes& extremes, const std::vector<double>& least, const std::vector<double>& greatest);

// Of a run of paths in one scenario. A cell is one variable at one time and element: [variable][time, element].
struct Moments {
  std::uint64_t first = 0, paths = 0;
  std::uint64_t count = 0;        // the paths that did not fail
  double weight = 0;              // sum(w)
  double concentration = 0;       // sum(w^2) / sum(w)^2, which does not underflow as sum(w^2) would
  std::vector<double> mean;       // sum(w x) / sum(w) in each cell; meaningless while the weight is 0
  std::vector<double> squares;    // sum(w (x - mean)^2); meaningless unless has_squares
  bool has_squares = false;       // more than one path has weight
  std::vector<MissingCell> gaps;  // by ascending cell
  Extremes extremes;              // which join() leaves alone

  // For several paths of weight 1, with no gaps. The means and squares are left to be filled in.
  void reset(std::uint64_t first_path, std::uint64_t number, std::size_t cells) {
    first = first_path;
    paths = count = number;
    weight = static_cast<double>(number);
    concentration = 1 / weight;
    mean.resize(cells);
    squares.resize(cells);
    has_squares = true;
    gaps.clear();
  }
};

// Extends `left` by the paths that follow it. `right` is left with spare memory and no meaning.
void join(Moments& left, Moments& right);

// What joining so many paths of weight 1 in pairs gives, to the last bit, in one pass. The values are [path, cell].
// A cell that would have a gap gets the mean NaN.
constexpr std::size_t bundle_paths = 16;
void reduce_bundle(const double* values, std::size_t cells, double* means, double* squares);

}  // namespace clockrace
