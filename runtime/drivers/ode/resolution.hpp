#pragma once

#include <algorithm>
#include <utility>

namespace clockrace {

// Interval bounds may never decide a window of time, as where a formula is 0 / 0 or only touches a threshold. So a
// search judges windows narrower than its resolution by their ends. That starts near the last digits of the time, grows
// while the bounds fail, and recovers when they succeed. Widths are shares of the time.
class SearchResolution {
 public:
  // Whether a window that is in doubt is to be halved.
  bool splits(double width) {
    if (width <= width_) {
      gave_up_ = true;
      return false;
    }
    width_ *= growth_by_split;
    return true;
  }

  // While a doubt lasts from step to step, each step earns only one more split.
  void next_step() {
    width_ = std::max(finest, width_ / (std::exchange(gave_up_, false) ? growth_by_split : recovery));
  }

  // After the bounds have decided a window.
  void note_clear(double width) {
    if (width > wide_window * width_) width_ = std::max(finest, width_ / recovery);
  }

 private:
  static constexpr double finest = 1e-14;
  static constexpr double growth_by_split = 1.03;  // so 1,100 splits use it up
  static constexpr double recovery = 4;
  static constexpr double wide_window = 100;  // in resolutions

  double width_ = finest;
  bool gave_up_ = false;
};

// A part of a rate has a pulse if it passes its values at a step's ends by this share of the most that it has been.
constexpr double least_pulse = 0.2;

}  // namespace clockrace
