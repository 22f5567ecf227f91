#pragma once

#include <clockrace/components/peak.hpp>

namespace clockrace {

// The peak over time of a formula that uses t, while the rest of the state stands still. Intervals are halved, the
// most promising first, for as long as their bounds leave room for a greater value, to about nine digits.
class TimePeak {
 public:
  explicit TimePeak(const Formula& value);

  // Notes what the formula does from `from` to `to`, which may be equal. `is_over` leaves out `to` itself.
  void search(Peak& peak, double from, double to, bool is_over, State state, std::size_t row) const;
  void search(const PeakSlots& slots, double from, double to, bool is_over, State state, std::size_t row) const;

 private:
  Formula value_, upper_;  // the bound is up to slot::window_end
  bool has_plateaus_;      // then the start of the one at the peak is sought too
};

}  // namespace clockrace
