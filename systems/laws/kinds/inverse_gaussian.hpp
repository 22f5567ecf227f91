// The first passage of a Brownian motion with drift. The variance is mean^3 / shape.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct InverseGaussian {
  T mu, shape;

  static constexpr std::string_view name = "inverse_gaussian";
  static constexpr Signature signatures[] = {{{"mean"}, {"shape"}}, {{"mean"}, {"sd"}}};
  static InverseGaussian from(std::size_t, const T* given) {
    const T ratio = given[0] / given[1];
    return {given[0], given[0] * ratio * ratio};
  }

  // With the standard normal's survival Q and hazard h, the survival is Q(a) - exp(2 shape / mean) Q(b), which equals
  // Q(a) (1 - h(a) / h(b)) and then cannot overflow.
  T a(T age) const { return sqrt(shape / age) * (age - mu) / mu; }
  T b(T age) const { return sqrt(shape / age) * (age + mu) / mu; }
  T reflected(T age) const { return normal_hazard(a(age)) / normal_hazard(b(age)); }

  T integrated_hazard(T age) const { return normal_integrated_hazard(a(age)) - log1p(-reflected(age)); }
  T hazard(T age) const {
    return age == 0 ? T(0) : normal_hazard(a(age)) * sqrt(shape / age) / age / (1 - reflected(age));
  }
  T log_density(T age) const {
    return age == 0 ? T(-infinity) : normal_log_density(a(age)) + 0.5 * log(shape) - 1.5 * log(age);
  }
  double mean() const { return mu; }

  // One of the two ages with the same a^2 (Michael, Schucany and Haas 1976).
  double draw(Variates& variates) const {
    const double z = variates.normal(), w = mu * z * z / (2 * shape), ratio = 1 + w + sqrt(w * (w + 2));
    return variates.uniform() * (1 + ratio) < 1 ? mu * ratio : mu / ratio;
  }
};

}  // namespace clockrace::kinds
