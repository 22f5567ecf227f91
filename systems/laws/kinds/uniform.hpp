// A constant density from low to high.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Uniform {
  T low, high;

  static constexpr std::string_view name = "uniform";
  static constexpr Signature signatures[] = {{{"low", Range::location, true}, {"high", Range::location, true}}};
  void check() const {
    if (low >= high) refuse(name, "low must be less than high");
  }

  T first_age() const { return low; }
  T last_age() const { return high; }
  Tails<T> tails(T age) const { return {(age - low) / (high - low), (high - age) / (high - low)}; }
  T hazard(T age) const { return 1 / (high - age); }
  T log_density(T) const { return -log(high - low); }
  double quantile(Tails<double> tails) const { return low * tails.survival + high * tails.cdf; }
  double mean() const { return (low + high) / 2; }
  double draw(Variates& variates) const { return low + (high - low) * variates.uniform(); }
  void draw_many(Variates& variates, std::span<double> out) const {
    variates.uniforms(out);
    rescale(out, high - low, low);
  }
};

}  // namespace clockrace::kinds
