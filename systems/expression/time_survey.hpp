// Samples a formula over a piece of time, and says how much of it the samples may have missed.
//
// A step, kink, pole or pulse arises only where some operation's argument reaches a special value, or moves far on that
// operation's own scale: a comparison's sides meet, a divisor nears 0, an exponent changes by a lot. So every node is
// sampled, and not just the result. Where an operation fails that test, its interval bounds limit what it can hide, and
// that doubt is carried on to the result.
#pragma once

#include <clockrace/systems/expression/bounds.hpp>

namespace clockrace {

// Where the samples lie in [-1, 1]: the nodes of the Gauss-Kronrod rule of 7 points.
constexpr std::array<double, 7> survey_points{-0.9604912687080203, -0.7745966692414834, -0.43424374934680256, 0,
                                              0.43424374934680256, 0.7745966692414834,  0.9604912687080203};

struct Samples {
  std::array<double, survey_points.size()> at{};
  double doubt = 0;  // how far the value may stray from a smooth curve through them
};

class TimeSurvey {
 public:
  explicit TimeSurvey(const Formula& formula);

  // The state gives all but the time.
  Samples over(double from, double to, State state, std::size_t row) const;

 private:
  void evaluate_bounds(double from, double to, State state, std::size_t row, std::vector<double>& values) const;

  Formula formula_;
  Formula bounding_;            // the nodes of all bounds, from the time to slot::window_end
  std::vector<Bounds> bounds_;  // among those, for each node of the formula
};

}  // namespace clockrace
