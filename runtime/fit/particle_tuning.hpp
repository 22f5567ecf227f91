// Chooses how many particles a filter has, by the noise of its estimates.
#pragma once

#include <clockrace/runtime/fit/target.hpp>

namespace clockrace {

struct NoiseGoal {
  double variance = 1;  // of the log-likelihood; at about 1 a chain's draws are cheapest (Doucet and others 2015)
  double share_of_zeros = 0.25;  // among the estimates
};

// Meets the goal at these points, if the limits allow. Returns the variance that is left.
double tune_particles(FitTarget& target, std::span<const Point> points, NoiseGoal goal);

}  // namespace clockrace
