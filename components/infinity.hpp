#pragma once

#include <limits>

namespace clockrace {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace clockrace
