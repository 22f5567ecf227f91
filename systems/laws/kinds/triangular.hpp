// The density rises in a line from low to mode, and falls in a line to high.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Triangular {
  T low, mode, high;

  static constexpr std::string_view name = "triangular";
  static constexpr Signature signatures[] = {
      {{"low", Range::location, true}, {"mode", Range::location}, {"high", Range::location, true}}};
  void check() const {
    if (low >= high) refuse(name, "low must be less than high");
    if (mode < low || mode > high) refuse(name, "mode must lie from low to high");
  }

  // The shares of the mass beyond and before a point that is `outer` from its end of the support and `inner` from the
  // mode, where the triangle's other side is `opposite` wide. No term cancels.
  std::array<T, 2> split(T outer, T inner, T opposite) const {
    const T side = outer + inner, scale = side * (high - low);
    return {outer * outer / scale, (inner * (side + outer) + side * opposite) / scale};
  }

  T first_age() const { return low; }
  T last_age() const { return high; }
  Tails<T> tails(T age) const {
    const bool rising = age < mode;
    const auto mass = rising ? split(age - low, mode - age, high - mode) : split(high - age, age - mode, mode - low);
    return {mass[!rising], mass[rising]};
  }
  T log_density(T age) const {
    const T height = age < mode ? (age - low) / (mode - low) : mode < high ? (high - age) / (high - mode) : T(1);
    return log(2 * height / (high - low));
  }
  double quantile(Tails<double> tails) const {
    const double width = high - low, rise = mode - low, fall = high - mode;
    if (tails.cdf * width <= rise) return low + sqrt(tails.cdf * width * rise);
    return low + width * (rise + tails.cdf * fall) / (width + sqrt(tails.survival * width * fall));
  }
  double mean() const { return (low + mode + high) / 3; }
};

}  // namespace clockrace::kinds
