#include <clockrace/systems/laws/matrix/quantile_table.hpp>

#include <numbers>

namespace clockrace::matrix {
namespace {

// Interpolates at the Chebyshev points of [-1, 1]: divided differences, multiplied out.
template <class Function>
Polynomial fit(Function function) {
  constexpr std::size_t n = Polynomial::terms;
  std::array<double, n> nodes;
  Polynomial p;
  for (std::size_t i = 0; i < n; ++i) {
    nodes[i] = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.5) / n);
    p.c[i] = function(nodes[i]);
  }
  for (std::size_t span = 1; span < n; ++span)
    for (std::size_t i = n - 1; i >= span; --i) p.c[i] = (p.c[i] - p.c[i - 1]) / (nodes[i] - nodes[i - span]);
  for (std::size_t node = n - 1; node-- > 0;)
    for (std::size_t i = node; i + 1 < n; ++i) p.c[i] -= nodes[node] * p.c[i + 1];
  return p;
}

}  // namespace

QuantileTable::QuantileTable(const Ladder& ladder, const double* entry) {
  constexpr double tolerance = 1e-12;
  for (std::int64_t piece = first_piece; pieces_.size() < count; ++piece) {
    const auto low = std::bit_cast<double>(piece * piece_width),
               high = std::bit_cast<double>((piece + 1) * piece_width);
    const auto age = [&](double x) { return inverse(ladder, entry, low + (high - low) * (x + 1) / 2); };
    Polynomial& p = pieces_.emplace_back(fit(age));
    // The error of such a fit peaks at both ends and in the middle, among other places.
    for (const double x : {-1.0, 0.0, 1.0})
      if (!(std::abs(p(x) / age(x) - 1) <= tolerance)) p.c[0] = NAN;
  }
}

}  // namespace clockrace::matrix
