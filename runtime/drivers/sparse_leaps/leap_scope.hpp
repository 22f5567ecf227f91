// Which firings of a sparse net may be part of a leap, and whether leaps would pay.
#pragma once

#include <clockrace/systems/firing/world.hpp>

namespace clockrace {

// Costs, in rough nanoseconds. They steer a replicate's choices, so they must not depend on the machine, on what is
// recorded, or on a score.
struct LeapPrices {
  static constexpr double single_step = 20, shared_term = 1;  // of a firing without leaps
  static constexpr double flow = 16, term = 2, program = 60;  // in a pass over the net
  static constexpr double place = 8;                          // in a return to single steps
  static constexpr double candidate = 40, split = 60, split_flow = 10, fresh_term = 6;
};

// The plan has its families and pools already.
LeapScope find_leap_scope(const Net& net, const SparsePlan& plan);

struct LeapForecast {
  double span = 0;
  double certain = 0;  // firings in it
  double gain = 0;     // the cost of single steps over that of leaps
};

// From the world's present hazards. `turnovers` is scratch.
LeapForecast forecast_leaps(World& world, std::vector<double>& turnovers);

}  // namespace clockrace
