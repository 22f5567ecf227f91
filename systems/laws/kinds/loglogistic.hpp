// The survival is 1 / (1 + (age / scale)^shape).
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

#include <numbers>

namespace clockrace::kinds {

template <class T>
struct Loglogistic {
  T shape, scale;

  static constexpr std::string_view name = "loglogistic";
  static constexpr Signature signatures[] = {{{"shape"}, {"scale"}}};

  T integrated_hazard(T age) const { return softplus(shape * log(age / scale)); }
  T log_density(T age) const {
    return log(shape / scale) + log_power(age / scale, shape - 1) - 2 * integrated_hazard(age);
  }
  double inverse(double integrated) const { return scale * exp((integrated - other_tail(integrated)) / shape); }
  double mean() const {
    const double angle = std::numbers::pi / shape;
    return shape > 1 ? scale * angle / std::sin(angle) : infinity;
  }
  double draw(Variates& variates) const {
    const double u = variates.uniform();
    return scale * pow(u / (1 - u), 1 / shape);
  }
};

}  // namespace clockrace::kinds
