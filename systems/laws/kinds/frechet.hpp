// The CDF is exp(-(scale / age)^shape).
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Frechet {
  T shape, scale;

  static constexpr std::string_view name = "frechet";
  static constexpr Signature signatures[] = {{{"shape"}, {"scale"}}};

  // Beyond this, the survival equals (scale / age)^shape to rounding.
  static constexpr double far = 40;

  T power_tail(T age) const { return shape * log(age / scale); }
  T integrated_hazard(T age) const {
    const T tail = power_tail(age);
    return tail > far ? tail : other_tail(exp(-tail));
  }
  T log_density(T age) const {
    if (age == 0) return -infinity;
    const T tail = power_tail(age);
    return log(shape / age) - tail - exp(-tail);
  }
  double inverse(double integrated) const {
    return scale * exp((integrated > far ? integrated : -log(other_tail(integrated))) / shape);
  }
  double mean() const { return shape > 1 ? scale * exp(log_gamma(1 - 1 / shape)) : infinity; }
  double draw(Variates& variates) const { return scale * exp(-variates.log_exponential() / shape); }
  void draw_many(Variates& variates, std::span<double> out) const {
    variates.log_exponentials(out);
    exp_in_place(out, -1 / shape, log(scale));
  }
};

}  // namespace clockrace::kinds
