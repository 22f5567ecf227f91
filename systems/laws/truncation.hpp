// Truncation, in terms of the untruncated law's integrated hazard H, so that a window far into a tail keeps its digits.
#pragma once

#include <clockrace/systems/laws/special/dual.hpp>

#include <algorithm>

namespace clockrace::kinds {

template <class T>
struct Window {
  // H just before the lower bound, and at the upper one.
  T opening, closing;

  // -log P(X <= upper | X survives to where H is `integrated`).
  T rest(T integrated) const { return closing == infinity ? T(0) : other_tail(closing - integrated); }

  // The truncated law's integrated hazard where H is `integrated`.
  T integrated_hazard(T integrated) const {
    if (closing == infinity) return integrated - opening;
    const T cdf = expm1(opening - integrated) / expm1(opening - closing);
    return cdf < 0.5 ? -log1p(-cdf) : integrated - opening + rest(integrated) - rest(opening);
  }

  // -log of the window's probability.
  T cost() const { return opening + rest(opening); }

  // H where the truncated law's integrated hazard is `truncated`.
  double widen(double truncated) const {
    if (closing == infinity) return opening + truncated;
    const double width = closing - opening, fallen = expm1(-truncated) * expm1(-width);
    if (fallen < 0.5) return opening - log1p(-fallen);
    const double inside = truncated + other_tail(width);
    return opening + std::min(inside, width) - log1p(exp(-std::abs(inside - width)));
  }
};

}  // namespace clockrace::kinds
