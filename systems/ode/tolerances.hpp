// How large an error each variable may take in one step.
//
// It is a share of the variable's value, plus a floor for values near 0. The floor is a far smaller share of the
// variable's scale, which is the most that it has been, so amounts in moles are solved as well as counts are.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace clockrace::ode {

class Tolerances {
 public:
  explicit Tolerances(double relative) : relative_(relative) {}

  // A variable that starts at 0 has no scale yet. It borrows the least of the others' values.
  void start(std::span<const double> y);
  // Or what its slope would bring it to in the time that is left, if that is less.
  void note_slopes(std::span<const double> slopes, double time_left);
  void note_values(std::span<const double> y);

  // The scale of variables that start at 0.
  double borrowed_scale() const { return borrowed_; }

  // A variable that stays far below a borrowed scale must not be left as noise. Once this is set it has a floor by its
  // own scale. At the very start that would only waste steps on values that grow from nothing.
  bool distrusts_borrowed = false;
  // A step near the resolution of the time is held only to a share of the scales.
  bool relaxed = false;

  double allowed_error(std::size_t k, double value) const {
    const double size = std::abs(value);
    if (relaxed) return relative_ * std::max({size, peaks_[k], guesses_[k]});
    return relative_ * size + floor(k, size);
  }

  // What a variable that cannot be negative should be taken for: 0, if errors alone can have carried it below that.
  double without_undershoot(std::size_t k, double value) const {
    return value < 0 && value > -10 * floor(k, 0) ? 0 : value;
  }
  // Whether the value is too far below 0 for errors to have put it there.
  bool is_truly_negative(std::size_t k, double value) const {
    return value < -100 * (relative_ * peaks_[k] + floor(k, 0));
  }

 private:
  static constexpr double floor_share = 1e-6;   // of the relative error at the variable's scale
  static constexpr double largest_scale = 100;  // the floor of a large count stays far below one token
  static constexpr double most_borrowed = 1e9;  // times the variable's own scale
  static constexpr double least_borrowed = 1e-16;

  double floor(std::size_t k, double size) const {
    const double own = std::max(peaks_[k], size), guess = guesses_[k];
    const double borrowed =
        distrusts_borrowed ? std::max(std::min(guess, most_borrowed * own), least_borrowed * guess) : guess;
    return relative_ * floor_share * std::min(std::max(own, borrowed), largest_scale);
  }

  double relative_;
  double borrowed_ = 1;
  std::vector<double> peaks_;
  std::vector<double> guesses_;  // 0 for a variable that had a scale from the start
};

}  // namespace clockrace::ode
