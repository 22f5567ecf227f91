#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

namespace clockrace {

// A smooth function of a clock's age, interpolated to about 13 digits. Each doubling of the age has 16 cells, and a
// cell gets its polynomial when it is first needed. A value depends on the function and the age alone.
class AgeTable {
 public:
  // NaN where the function is not finite or not smooth. It must be the same function at every call.
  template <class Function>
  double at(double age, const Function& function) {
    const auto bits = std::bit_cast<std::uint64_t>(age);
    const std::uint64_t cell = (bits >> cell_shift) - first_cell;
    if (cell >= numbers_.size()) return no_value;
    if (numbers_[cell] == 0) [[unlikely]]
      fit(cell, function);
    constexpr std::int64_t half = std::int64_t{1} << (cell_shift - 1);
    const std::int64_t offset = static_cast<std::int64_t>(bits & (2 * half - 1)) - half;
    return value(polynomials_[numbers_[cell] - 1], static_cast<double>(offset) * (1.0 / half));
  }

 private:
  // In a cell's own coordinate, from -1 to 1. The constant comes first.
  using Polynomial = std::array<double, 8>;

  static constexpr int cell_shift = 48;
  static constexpr std::uint64_t first_cell = std::bit_cast<std::uint64_t>(0x1p-32) >> cell_shift;
  static constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

  static double value(const Polynomial& c, double x) {
    const double xx = x * x;
    return (c[0] + c[1] * x + (c[2] + c[3] * x) * xx) + (c[4] + c[5] * x + (c[6] + c[7] * x) * xx) * (xx * xx);
  }
  void fit(std::uint64_t cell, const std::function<double(double)>& function);

  std::array<std::uint16_t, 64 << 4> numbers_{};  // of each cell's polynomial, from 1
  std::vector<Polynomial> polynomials_;
};

}  // namespace clockrace
