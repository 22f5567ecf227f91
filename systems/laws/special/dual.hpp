// Forward differentiation for the laws' formulas, which are templates over double and Dual.
#pragma once

#include <clockrace/components/infinity.hpp>

#include <cmath>
#include <compare>
#include <limits>

namespace clockrace::kinds {

struct Dual {
  double value, slope;

  Dual() = default;
  constexpr Dual(double value, double slope = 0) : value(value), slope(slope) {}

  friend Dual operator-(Dual a) { return {-a.value, -a.slope}; }
  friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
  friend Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
  friend Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.slope * b.value + a.value * b.slope}; }
  friend Dual operator/(Dual a, Dual b) {
    const double ratio = a.value / b.value;
    return {ratio, (a.slope - ratio * b.slope) / b.value};
  }
  friend bool operator==(Dual a, Dual b) { return a.value == b.value; }
  friend std::partial_ordering operator<=>(Dual a, Dual b) { return a.value <=> b.value; }
};

inline double value_of(double x) { return x; }
inline double value_of(Dual x) { return x.value; }

// One term of the chain rule. The derivative is taken only if x moves, so it may be costly or infinite otherwise.
template <class Derivative>
double along(Dual x, Derivative derivative) {
  return x.slope == 0 ? 0 : derivative() * x.slope;
}

using std::exp, std::expm1, std::log, std::log1p, std::pow, std::sqrt;

inline Dual exp(Dual x) {
  const double y = exp(x.value);
  return {y, along(x, [&] { return y; })};
}
inline Dual expm1(Dual x) {
  return {expm1(x.value), along(x, [&] { return exp(x.value); })};
}
inline Dual log(Dual x) {
  return {log(x.value), along(x, [&] { return 1 / x.value; })};
}
inline Dual log1p(Dual x) {
  return {log1p(x.value), along(x, [&] { return 1 / (1 + x.value); })};
}
inline Dual sqrt(Dual x) {
  const double y = sqrt(x.value);
  return {y, along(x, [&] { return 0.5 / y; })};
}
inline Dual pow(Dual x, Dual power) {
  const double y = pow(x.value, power.value);
  if (y == 0) return 0;
  return {y, along(x, [&] { return power.value * y / x.value; }) + along(power, [&] { return y * log(x.value); })};
}

// log(x^power), where 0^0 is 1.
template <class T>
T log_power(T x, T power) {
  return x == 0 && power == 0 ? T(0) : power * log(x);
}

// log(1 + exp(x)).
template <class T>
T softplus(T x) {
  return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

// -log(1 - exp(-x)): it turns minus the log of either tail into minus the log of the other.
template <class T>
T other_tail(T x) {
  return x < 0.7 ? -log(-expm1(-x)) : -log1p(-exp(-x));
}

}  // namespace clockrace::kinds
