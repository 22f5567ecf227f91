// What both changing and ending a clock need.
#pragma once

#include <clockrace/runtime/context/race.hpp>
#include <clockrace/systems/clocks/clock_update.hpp>

#include <algorithm>

namespace clockrace::detail {

// The clock as it is now, without its draw.
inline Clock without_draw(const Clock& clock, Pace pace, double now) {
  Clock state = undrawn_clock(pace, std::max(now, clock.update_time), std::max(0.0, age_at(clock, now)));
  state.enabling_time = clock.enabling_time;
  return state;
}

// Gives an undrawn clock the draw that leaves it this much integrated hazard.
inline void give_draw(Clock& state, const Law& law, double exponential) {
  const double enabling_time = state.enabling_time;
  state = start_clock(law, state.pace, state.update_time, state.age, exponential);
  state.enabling_time = enabling_time;
}

inline void Race::take_out(std::uint32_t clock) {
  const Row& row = rows_[clock];
  if (row.place == Place::queued || row.place == Place::ranked) {
    schedule_.remove(clock);
  } else if (row.place == Place::seated) {
    samplers_[row.sampler].remove(row.seat);
    --seated_;
  }
}

}  // namespace clockrace::detail
