#pragma once

#include <algorithm>
#include <cmath>

namespace clockrace {

// The decimal of up to 14 digits that a sum or product of decimals has missed by rounding alone, so that three steps of
// 0.1 are 0.3. Any other time is returned unchanged.
double decimal_time(double time);

// The same for `later - earlier`, whose rounding errors are those of the two times: 100.3 - 100.1 is 0.2.
double decimal_difference(double later, double earlier);

// The same for a wait that may have begun at a random time, and is known only to within an instant.
double decimal_wait(double now, double since);

// When a clock fires that starts to wait now, and the wait that is left of one. Those that can tie keep to decimals.
inline double firing_time(double now, double wait, bool can_tie) {
  return can_tie ? std::max(now, decimal_time(now + wait)) : now + wait;
}
inline double time_left(double firing_time, double now, bool can_tie) {
  return std::max(0.0, can_tie ? decimal_difference(firing_time, now) : firing_time - now);
}

// The length of an instant, as a share of the time. Sums of decimals that start from a random time are not decimals, so
// only rounding tells t + 0.1 + 0.2 from t + 0.3.
inline constexpr double instant_length = 0x1p-46;

// Times up to this one are the same instant.
inline double end_of_instant(double time) { return time * (1 + instant_length); }

// Whether a wait that ends at this time passes within an instant.
inline bool is_within_instant(double wait, double time) { return std::abs(wait) <= instant_length * std::abs(time); }

// How far rounding may have moved a clock's age, which comes from two times that are each known to an instant. The age
// of a clock that can tie is also snapped to the time's decimals, however slowly it runs.
inline double age_rounding(double now, double age, double speed, bool can_tie) {
  return 2 * instant_length * (std::abs(now) * (can_tie ? std::max(speed, 1.0) : speed) + std::abs(age));
}

}  // namespace clockrace
