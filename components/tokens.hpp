// Tokens as entities, in the places where it matters which one is which.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

struct PlacedToken {
  std::uint32_t older = none, newer = none;  // in its pool; `older` also links the free tokens
  std::uint32_t first_clock = 0;
  std::uint32_t pool = none;  // none while it is free
  double since = 0;
  double departure = infinity;  // it will have left by then
  std::uint32_t bag_position = 0;
  std::uint32_t number = 0;  // in order of arrival in its pool
};

struct TokenPool {
  std::uint32_t oldest = none, newest = none;
  std::uint32_t arrived = 0;
};

}  // namespace clockrace
