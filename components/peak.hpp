// The greatest value along a path so far, and the earliest time at which it held. A state counts if it lasts for some
// time, or if it is the one at which the path is read. So those that immediates pass through do not.
#pragma once

#include <clockrace/components/formula.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {

struct Peak {
  double value = -HUGE_VAL, time = NAN;

  bool is_passed_by(double other, double when) const { return other > value || (other == value && when < time); }
  void note(double other, double when) {
    if (is_passed_by(other, when)) *this = {other, when};
  }
};

// Where a replicate keeps one.
struct PeakSlots {
  std::uint32_t value = 0, time = 0;
  double since = 0;  // the time before this is left out

  Peak get(State state) const { return {state[value], state[time]}; }
  void set(State state, Peak peak) const {
    state[value] = peak.value;
    state[time] = peak.time;
  }
  void note(State state, double other, double when) const {
    if (get(state).is_passed_by(other, when)) set(state, {other, when});
  }
  // For a value that held from one time until it changed at the other.
  void note_held(State state, double other, double from, double to) const {
    if (to > std::max(from, since)) note(state, other, std::max(from, since));
  }
  // For one that still holds.
  void note_current(State state, double other, double from, double now) const {
    if (now >= since) note(state, other, std::max(from, since));
  }
};

}  // namespace clockrace
