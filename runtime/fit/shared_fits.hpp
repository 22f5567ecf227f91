// Finds the scenarios that are one model until the last observation, and so need only one fit.
#pragma once

#include <clockrace/components/fitted_paths.hpp>
#include <clockrace/components/net.hpp>

namespace clockrace {

// It looks at the formulas alone. Where it cannot tell, a scenario has a fit of its own, which is always right.
SharedFits share_fits(const Net& net, double last_observation);

}  // namespace clockrace
