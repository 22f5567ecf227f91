#pragma once

#include <clockrace/systems/laws/special/invert.hpp>

#include <array>

namespace clockrace::matrix {

// Of degree 7, in one cache line.
struct alignas(64) Polynomial {
  static constexpr std::size_t terms = 8;
  std::array<double, terms> c;

  // Estrin's scheme, for its short chain of dependent operations.
  double operator()(double x) const {
    const double xx = x * x;
    return (c[0] + c[1] * x) + xx * (c[2] + c[3] * x) + xx * xx * ((c[4] + c[5] * x) + xx * (c[6] + c[7] * x));
  }

  // The x in [0, 1] at which x p(x), which does not fall there, reaches `target`.
  double reach(double target) const {
    if (!(target > 0)) return 0;
    const Polynomial slope{{c[0], 2 * c[1], 3 * c[2], 4 * c[3], 5 * c[4], 6 * c[5], 7 * c[6], 8 * c[7]}};
    // The reverted series is close enough for one Newton step, unless the slope is about to vanish.
    const double scale = 1 / c[0], y = target * scale, a = c[1] * scale, b = c[2] * scale, d = c[3] * scale;
    const double guess = y + y * y * (y * (2 * a * a - b) - a + y * y * (5 * a * (b - a * a) - d));
    return kinds::invert(target, 0, 1, guess, [&](double x) { return kinds::Hazards{x * (*this)(x), slope(x)}; });
  }
};

}  // namespace clockrace::matrix
