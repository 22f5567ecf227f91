// All mass at one value.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Fixed {
  T value;

  static constexpr std::string_view name = "fixed";
  static constexpr Signature signatures[] = {{Parameter{"value", Range::location, true}}};
  static constexpr bool can_tie = true;

  T first_age() const { return value; }
  T last_age() const { return value; }
  bool has_atoms() const { return true; }
  T integrated_hazard(T) const { return 0; }
  T log_density(T) const { return 0; }
  double inverse(double) const { return value; }
  double mean() const { return value; }
  double draw(Variates&) const { return value; }
};

}  // namespace clockrace::kinds
