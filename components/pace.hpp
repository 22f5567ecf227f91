#pragma once

#include <limits>

namespace clockrace {

inline constexpr double never_time = std::numeric_limits<double>::infinity();

// A clock's hazard is speed * hazard_ratio * (its law's hazard at its age). Either may be 0.
struct Pace {
  double speed = 1;  // age gained per unit of time
  double hazard_ratio = 1;

  bool operator==(const Pace&) const = default;
};

}  // namespace clockrace
