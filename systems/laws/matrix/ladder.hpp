// Evaluates and inverts the survival v exp(A x) 1 for any entry vector v, from tables built once.
//
// An age is written in base 16, in units of a cell so short that |A| cell <= 1/64. Each digit of each level has its
// matrix exponential, and a Taylor series covers what is left. No eigenvalues are used, so complex, repeated and
// defective ones need no care, and time scales 1e6 apart cost five more levels.
#pragma once

#include <clockrace/systems/laws/special/invert.hpp>

#include <boost/align/aligned_allocator.hpp>

#include <array>
#include <vector>

namespace clockrace::matrix {

inline constexpr std::size_t largest_order = 256;

// Scratch for a row vector.
struct alignas(64) Vector : std::array<double, largest_order> {};

// A row-major matrix whose rows are padded with zeros to whole SIMD vectors.
struct Padded {
  static constexpr std::size_t width = 8;
  std::size_t rows = 0, stride = 0;
  std::vector<double, boost::alignment::aligned_allocator<double, 64>> values;

  Padded() = default;
  Padded(std::size_t rows, std::size_t columns)
      : rows(rows), stride((columns + width - 1) / width * width), values(rows * stride) {}
  double& operator()(std::size_t row, std::size_t column) { return values[row * stride + column]; }
};

struct Ladder {
  static constexpr int digit_bits = 4, base = 1 << digit_bits, most_levels = 15;
  // Up to this order every digit has its own matrix; above it only 1, 2, 4 and 8 do.
  static constexpr std::size_t largest_dense_order = 32;
  // The top level reaches past this integrated hazard from any entry. Beyond it, vectors are rescaled on the way.
  static constexpr double stretch = 200;

  struct Level {
    // exp(A x) at x = digit 16^level cells.
    std::array<Padded, base> steps;
    // Column j is, for the digit j + 1, the survival from each phase, and minus the CDF: both fall along a row.
    Padded survivals, minus_cdfs;
  };

  std::size_t order = 0;
  double cell = 0;
  std::vector<Level> levels;
  // -A 1.
  std::vector<double> exits;
  // Column j is (A cell)^j exits cell / (j + 1)!, so the mass that leaves in the fraction x of a cell is x times a
  // polynomial.
  Padded leaving;
  // (A cell)^j / j! for j = 0, 1, ..., side by side.
  Padded powers;
};

// out = v M.
void multiply(const double* v, const Padded& M, Vector& out);

// out = entry exp(A age), for an age below the top of the ladder. Returns the mass that has left.
double advance(const Ladder& ladder, const double* entry, double age, Vector& out);

// The least age with this CDF and survival, which sum to 1. Unless it is null, *out = entry exp(A age).
double quantile(const Ladder& ladder, const double* entry, double cdf, double survival, Vector* out);

// These hold at any age. `out` is the phase given survival, so it sums to 1.
kinds::Hazards evolve(const Ladder& ladder, const double* entry, double age, Vector& out);
kinds::Hazards hazards(const Ladder& ladder, const double* entry, double age);
double inverse(const Ladder& ladder, const double* entry, double integrated);

// out = v over its sum, which is returned.
inline double normalise(const double* v, std::size_t order, double* out) {
  const double sum = std::accumulate(v + 1, v + order, v[0]), scale = 1 / sum;
  for (std::size_t i = 0; i < order; ++i) out[i] = v[i] * scale;
  return sum;
}

}  // namespace clockrace::matrix
