// The hazard is rate exp(shape age). With a negative shape it may never fire.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Gompertz {
  T shape, rate;

  static constexpr std::string_view name = "gompertz";
  static constexpr Signature signatures[] = {{{"shape", Range::real}, {"rate"}}};

  T integrated_hazard(T age) const {
    const T growth = shape * age;
    if (std::abs(value_of(growth)) < 1e-5) return rate * age * (1 + growth / 2 + growth * growth / 6);
    return rate * expm1(growth) / shape;
  }
  T hazard(T age) const { return rate * exp(shape * age); }
  T log_density(T age) const { return log(rate) + shape * age - integrated_hazard(age); }
  double hazard_over(const Gompertz& other) const { return shape == other.shape ? rate / other.rate : NAN; }
  double inverse(double integrated) const {
    const double growth = shape * integrated / rate;
    return growth == 0 ? integrated / rate : growth > -1 ? log1p(growth) / shape : infinity;
  }
};

}  // namespace clockrace::kinds
