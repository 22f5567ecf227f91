// Times beyond the precision of a double, for the order of clocks whose firing times round to the same one.
#pragma once

#include <clockrace/components/clock_columns.hpp>

#include <algorithm>
#include <cmath>
#include <compare>

namespace clockrace {

// The time is the sum of the three parts, each of which is what rounding leaves of those before it. So a wait of any
// size can be added to it, and then a far smaller one: those of a law like gamma(shape=0.03) span a hundred decades.
struct FineTime {
  double time = 0, residual = 0, remainder = 0;

  auto operator<=>(const FineTime&) const = default;
};

// A delay at an atom ends at a decimal, and ties with others in its instant, unless it is itself little longer than
// one.
inline bool is_too_brief_for_decimals(double delay, double now) { return delay > 0 && delay < 0x1p-42 * std::abs(now); }

FineTime operator+(const FineTime& start, double wait);

inline double operator-(const FineTime& a, const FineTime& b) {
  return (a.time - b.time) + (a.residual - b.residual) + (a.remainder - b.remainder);
}

// The same sum, rounded where that does no harm.
inline FineTime end_of_wait(const FineTime& start, double wait) {
  return is_brief(wait, start.time) ? start + wait : FineTime{start.time + wait};
}

// From the clock's last update to its firing.
inline double wait_of(const Clock& clock) {
  return clock.pace.speed > 0 ? (clock.firing_age - clock.age) / clock.pace.speed : never_time;
}

// Ages a clock without atoms from `updated` to `present`, before a change that would go by the rounded times. It is
// then without a firing time.
inline void catch_up(Clock& clock, const FineTime& updated, const FineTime& present) {
  if (clock.can_tie || clock.update_time > present.time) return;
  clock.age = std::min(clock.age + clock.pace.speed * std::max(0.0, present - updated), clock.firing_age);
  clock.update_time = present.time;
  clock.firing_time = never_time;
}

}  // namespace clockrace
