// Inverts a renewal law quickly, for draws: its entry vector never changes, so the inverse can be tabulated.
#pragma once

#include <clockrace/systems/laws/matrix/ladder.hpp>
#include <clockrace/systems/laws/matrix/polynomial.hpp>

namespace clockrace::matrix {

// The age as a polynomial in the integrated hazard, on each sixteenth of each octave from 2^-10 to 2^4.
class QuantileTable {
 public:
  QuantileTable() = default;
  QuantileTable(const Ladder& ladder, const double* entry);

  // NaN outside the table, and on pieces where the fit is not good to 1e-12, as beside a zero of the density.
  double operator()(double integrated) const {
    const auto bits = std::bit_cast<std::int64_t>(integrated);
    const auto piece = static_cast<std::uint64_t>((bits >> fraction_bits) - first_piece);
    if (piece >= count) [[unlikely]]
      return NAN;
    return pieces_[piece](static_cast<double>(bits % piece_width) * (2.0 / piece_width) - 1);
  }

 private:
  // A double's exponent and first four bits name its piece.
  static constexpr int fraction_bits = 48;
  static constexpr std::int64_t piece_width = std::int64_t{1} << fraction_bits;
  static constexpr std::int64_t first_piece = std::bit_cast<std::int64_t>(0x1p-10) >> fraction_bits;
  static constexpr std::size_t count = (std::bit_cast<std::int64_t>(0x1p4) >> fraction_bits) - first_piece;

  std::vector<Polynomial> pieces_;
};

}  // namespace clockrace::matrix
