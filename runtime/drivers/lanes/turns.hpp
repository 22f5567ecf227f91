#pragma once

#include <algorithm>

namespace clockrace {

// Whether a table's next steps are for its lanes that leap, or for those that take single steps. The others wait, or as
// good as wait. Long turns let lanes gather in one way of stepping, so that few are left waiting. It changes no path.
class Turns {
 public:
  bool is_for_leaps() const { return is_for_leaps_; }

  // After a step of this cost, in single steps, that was for this share of the lanes.
  void note_step(double cost, double share) {
    constexpr double least_waste = 32, decay = 0.9;
    const double tolerated_share = is_for_leaps_ ? 0.15 : 0.03;  // a net that seldom leaps must lose little by it
    useful_ += cost * share;
    wasted_ += cost * (1 - share);
    if (wasted_ > std::max({least_waste, tolerated_share * useful_, decay * wasted_before_})) change();
  }

  void change() {
    is_for_leaps_ = !is_for_leaps_;
    wasted_before_ = wasted_;
    useful_ = wasted_ = 0;
  }

 private:
  bool is_for_leaps_ = false;
  double useful_ = 0, wasted_ = 0, wasted_before_ = 0;
};

}  // namespace clockrace
