// The logarithm is normal, with mean mu and standard deviation sigma.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Lognormal {
  T mu, sigma;

  static constexpr std::string_view name = "lognormal";
  static constexpr Signature signatures[] = {{{"mu", Range::real}, {"sigma"}},
                                             {{"meanlog", Range::real}, {"sdlog"}},
                                             {{"median"}, {"sigma"}},
                                             {{"mean"}, {"sd"}}};
  static Lognormal from(std::size_t signature, const T* given) {
    if (signature == 1) return {given[0], given[1]};
    if (signature == 2) return {log(given[0]), given[1]};
    const T ratio = given[1] / given[0], variance = log1p(ratio * ratio);
    return {log(given[0]) - variance / 2, sqrt(variance)};
  }

  T standard(T age) const { return (log(age) - mu) / sigma; }
  T integrated_hazard(T age) const { return normal_integrated_hazard(standard(age)); }
  T hazard(T age) const { return age == 0 ? T(0) : normal_hazard(standard(age)) / sigma / age; }
  T log_density(T age) const { return age == 0 ? T(-infinity) : normal_log_density(standard(age)) - log(sigma * age); }
  double inverse(double integrated) const { return exp(mu + sigma * normal_inverse(integrated)); }
  double mean() const { return exp(mu + sigma * sigma / 2); }
  double draw(Variates& variates) const { return exp(mu + sigma * variates.normal()); }
  void draw_many(Variates& variates, std::span<double> out) const {
    variates.normals(out);
    exp_in_place(out, sigma, mu);
  }
};

}  // namespace clockrace::kinds
