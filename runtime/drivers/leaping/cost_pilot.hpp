// Estimates what a replicate would cost under `tau` and under the exact methods, by a rough run of the mean field.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// The mean of a few scenarios. Costs are in rough nanoseconds.
struct PilotCosts {
  double events = 0;
  double single_steps = 0, exact_leaps = 0;
  double tau = 0;  // without `dt`, where each single firing costs a step of the whole net
};

// Nothing if the mean field would say little: for a net with delays, immediates, `do` or drawn parameters. `on_lanes`
// is where the exact method would run.
std::optional<PilotCosts> pilot_costs(const Net& net, bool on_lanes);

}  // namespace clockrace
