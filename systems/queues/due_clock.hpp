#pragma once

#include <clockrace/components/pace.hpp>

#include <cstdint>

namespace clockrace::detail {

// A clock and when it fires.
struct DueClock {
  double time = never_time;
  std::uint32_t clock = 0;
};

}  // namespace clockrace::detail
