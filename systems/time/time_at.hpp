#pragma once

#include <algorithm>

namespace clockrace {

// The time that is a share of the way through an interval. Rounding never takes it past the end.
inline double time_at(double share, double from, double to) { return std::min(from + share * (to - from), to); }

}  // namespace clockrace
