// The integrated hazard is (age / scale)^shape.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Weibull {
  T shape, scale;

  static constexpr std::string_view name = "weibull";
  static constexpr Signature signatures[] = {{{"shape"}, {"scale"}}, {{"shape"}, {"rate"}}, {{"shape"}, {"mean"}}};
  static Weibull from(std::size_t signature, const T* given) {
    return {given[0], signature == 1 ? 1 / given[1] : given[1] * exp(-log_gamma(1 + 1 / given[0]))};
  }

  T integrated_hazard(T age) const { return pow(age / scale, shape); }
  T hazard(T age) const { return shape / scale * pow(age / scale, shape - 1); }
  T log_density(T age) const {
    if (age == 0) return log(shape / scale) + log_power(age, shape - 1);
    const T log_integrated = shape * log(age / scale);
    return log(shape / age) + log_integrated - exp(log_integrated);
  }
  double hazard_over(const Weibull& other) const {
    return shape == other.shape ? pow(other.scale / scale, shape) : NAN;
  }
  double inverse(double integrated) const { return scale * pow(integrated, 1 / shape); }
  double mean() const { return scale * exp(log_gamma(1 + 1 / shape)); }
  double draw(Variates& variates) const { return scale * exp(variates.log_exponential() / shape); }
  void draw_many(Variates& variates, std::span<double> out) const {
    variates.log_exponentials(out);
    exp_in_place(out, 1 / shape, log(scale));
  }
};

}  // namespace clockrace::kinds
