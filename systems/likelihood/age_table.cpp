#include <clockrace/systems/likelihood/age_table.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {

void AgeTable::fit(std::uint64_t cell, const std::function<double(double)>& function) {
  constexpr Polynomial nodes{-0.98, 0.98, -0.83, 0.83, -0.555, 0.555, -0.195, 0.195};  // near those of Chebyshev
  const auto edge = [&](std::uint64_t k) { return std::bit_cast<double>((first_cell + cell + k) << cell_shift); };
  const auto exact = [&](double x) { return function(std::lerp(edge(0), edge(1), (x + 1) / 2)); };
  Polynomial polynomial;
  double size = 0;
  for (std::size_t k = 0; k < nodes.size(); ++k) size = std::max(size, std::abs(polynomial[k] = exact(nodes[k])));
  // Newton's divided differences, and from those the coefficients (Björck and Pereyra 1970).
  for (std::size_t order = 1; order < nodes.size(); ++order)
    for (std::size_t k = nodes.size() - 1; k >= order; --k)
      polynomial[k] = (polynomial[k] - polynomial[k - 1]) / (nodes[k] - nodes[k - order]);
  for (std::size_t node = nodes.size() - 1; node-- > 0;)
    for (std::size_t k = node; k + 1 < nodes.size(); ++k) polynomial[k] -= nodes[node] * polynomial[k + 1];
  // The error of such a fit peaks at the ends and in the middle.
  for (const double x : {-1.0, 0.0, 1.0})
    if (!(std::abs(value(polynomial, x) - exact(x)) <= 1e-12 * size && std::isfinite(size))) polynomial[0] = no_value;
  polynomials_.push_back(polynomial);
  numbers_[cell] = static_cast<std::uint16_t>(polynomials_.size());
}

}  // namespace clockrace
