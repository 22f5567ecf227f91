// The hazard is age / scale^2.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

#include <numbers>

namespace clockrace::kinds {

template <class T>
struct Rayleigh {
  T scale;

  static constexpr std::string_view name = "rayleigh";
  static constexpr Signature signatures[] = {{Parameter{"scale"}}, {Parameter{"sigma"}}};

  T integrated_hazard(T age) const { return (age / scale) * (age / scale) / 2; }
  T hazard(T age) const { return age / scale / scale; }
  double hazard_over(const Rayleigh& other) const { return (other.scale / scale) * (other.scale / scale); }
  double inverse(double integrated) const { return scale * sqrt(2 * integrated); }
  double mean() const { return scale * sqrt(std::numbers::pi / 2); }
};

}  // namespace clockrace::kinds
