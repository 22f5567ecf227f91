// One clock's state, as a value. clock_columns.hpp stores many, and systems/clocks/clock_update.hpp moves them.
#pragma once

#include <clockrace/components/pace.hpp>

#include <cstdint>

namespace clockrace {

// How Clock::survival holds the clock's draw.
enum class Kept : std::uint8_t {
  firing_age,  // not at all: the firing age implies it, and it is worked out when a change needs it
  linear,      // as the law's survival at which the clock fires (Gibson and Bruck)
  log,         // as the law's integrated hazard at which the clock fires (Anderson)
  unspent,     // as the integrated hazard that is left, while the hazard ratio is 0
  undrawn,     // there is no draw: the clock only ages, for a sampler that draws anew at each step
};

// The survival is kept as the value that the law must reach, so it does not change as the clock runs. What is left of
// it at the age a is survival / S(a) in linear space, and hazard_ratio * (survival - H(a)) in log space.
struct Clock {
  double enabling_time = 0;
  double update_time = 0;  // of the last change, or the enabling time while that is still to come
  double age = 0;          // at update_time
  double survival = 0;
  double firing_age = never_time;
  double firing_time = never_time;
  Pace pace;
  Kept kept = Kept::undrawn;
  bool can_tie = false;  // its law has atoms, so its times are decimals
};

}  // namespace clockrace
