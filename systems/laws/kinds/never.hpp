// The clock that does not fire.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

template <class T>
struct Never {
  static constexpr std::string_view name = "never";
  static constexpr Signature signatures[] = {{}};

  double first_age() const { return infinity; }
  T integrated_hazard(T) const { return 0; }
  T hazard(T) const { return 0; }
  double inverse(double) const { return infinity; }
  double mean() const { return infinity; }
  double draw(Variates&) const { return infinity; }
};

}  // namespace clockrace::kinds
