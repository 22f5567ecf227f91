// With x = age / scale in (0, 1), the density is proportional to x^(alpha - 1) (1 - x)^(beta - 1).
#pragma once

#include <clockrace/systems/laws/kinds/gamma.hpp>

namespace clockrace::kinds {

template <class T>
struct Beta {
  T alpha, beta, scale;

  static constexpr std::string_view name = "beta";
  static constexpr Signature signatures[] = {
      {{"alpha"}, {"beta"}, {"scale", Range::positive, true}}, {{"alpha"}, {"beta"}}, {{"mean"}, {"sd"}}};
  static Beta from(std::size_t signature, const T* given) {
    if (signature == 1) return {given[0], given[1], 1};
    const T total = given[0] * (1 - given[0]) / (given[1] * given[1]) - 1;
    if (total <= 0) refuse(name, "mean must be below 1, and sd^2 below mean (1 - mean)");
    return {given[0] * total, (1 - given[0]) * total, 1};
  }

  T last_age() const { return scale; }
  T integrated_hazard(T age) const { return beta_integrated_hazard(alpha, beta, age / scale); }
  T log_density(T age) const {
    return log_power(age / scale, alpha - 1) + log_power((scale - age) / scale, beta - 1) - log_beta(alpha, beta) -
           log(scale);
  }
  double inverse(double integrated) const { return scale * beta_inverse(alpha, beta, integrated); }
  double mean() const { return scale * alpha / (alpha + beta); }

  // X / (X + Y) for gamma variates. Small shapes' powers are combined as logarithms, since both might underflow.
  double draw(Variates& variates) const {
    const double x = Gamma<double>{alpha, 1}.sampler().draw(variates);
    const double y = Gamma<double>{beta, 1}.sampler().draw(variates);
    double log_factor = 0;
    if (alpha < 1) log_factor += variates.exponential() / alpha;
    if (beta < 1) log_factor -= variates.exponential() / beta;
    return scale * (x / (x + (log_factor == 0 ? y : y * exp(log_factor))));
  }
};

}  // namespace clockrace::kinds
