// What the context's samplers have in common.
#pragma once

#include <clockrace/components/clock.hpp>

namespace clockrace {

// All are exact. A clock that a sampler cannot hold, such as a Weibull one under `direct`, runs as under
// `next_reaction`.
enum class Sampler : std::uint8_t {
  automatic,              // direct, or next_reaction under common random numbers
  first_reaction,         // draws every clock anew at each step: the plain oracle
  first_to_fire,          // keeps firing times in a queue, and redraws a clock that changes
  next_reaction,          // the same queue, but a clock that changes carries its draw
  direct,                 // exponential clocks on a sum tree
  composition_rejection,  // exponential clocks in groups by rate
  rssa,                   // the same groups on upper bounds of the rates, with thinning
};

// A clock and when it fires.
struct DueClock {
  double time = never_time;
  std::uint32_t clock = 0;
};

}  // namespace clockrace
