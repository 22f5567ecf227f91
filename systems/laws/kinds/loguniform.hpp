// The logarithm is uniform from log(low) to log(high).
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Loguniform {
  T low, high;

  static constexpr std::string_view name = "loguniform";
  static constexpr Signature signatures[] = {{{"low", Range::positive, true}, {"high", Range::positive, true}}};
  void check() const {
    if (low >= high) refuse(name, "low must be less than high");
  }

  static T log_ratio(T above, T below) { return log1p((above - below) / below); }
  T width() const { return log_ratio(high, low); }
  T first_age() const { return low; }
  T last_age() const { return high; }
  Tails<T> tails(T age) const {
    const T before = log_ratio(age, low), after = log_ratio(high, age);
    return {before / (before + after), after / (before + after)};
  }
  T log_density(T age) const { return -log(age * width()); }
  double quantile(Tails<double> tails) const { return low * exp(tails.cdf * width()); }
  double mean() const { return (high - low) / width(); }
  void draw_many(Variates& variates, std::span<double> out) const {
    variates.uniforms(out);
    exp_in_place(out, width(), log(low));
  }
};

}  // namespace clockrace::kinds
