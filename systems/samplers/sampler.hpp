// The samplers that a context offers. A model's exact methods are the same algorithms under the same names.
#pragma once

#include <cstdint>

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
  rssa,                   // a sum tree of upper bounds on the rates, with thinning
};

}  // namespace clockrace
