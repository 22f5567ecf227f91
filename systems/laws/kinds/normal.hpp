// The normal law. As a delay it is truncated at 0.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Normal {
  T mu, sigma;

  static constexpr std::string_view name = "normal";
  static constexpr Signature signatures[] = {{{"mean", Range::real}, {"sd"}}, {{"mu", Range::real}, {"sigma"}}};

  T standard(T age) const { return (age - mu) / sigma; }
  double first_age() const { return -infinity; }
  T integrated_hazard(T age) const { return normal_integrated_hazard(standard(age)); }
  T hazard(T age) const { return normal_hazard(standard(age)) / sigma; }
  T log_density(T age) const { return normal_log_density(standard(age)) - log(sigma); }
  double inverse(double integrated) const { return mu + sigma * normal_inverse(integrated); }
  double mean() const { return mu; }
  double draw(Variates& variates) const { return mu + sigma * variates.normal(); }
  void draw_many(Variates& variates, std::span<double> out) const {
    variates.normals(out);
    rescale(out, sigma, mu);
  }
};

}  // namespace clockrace::kinds
