// The slow, sure end of the vector draws: the few that an expansion leaves in doubt.
#pragma once

namespace clockrace {

// The least count from `low` to `high` at which the Poisson distribution function reaches the standard normal's at w.
double poisson_quantile(double mean, double w, double low, double high);

}  // namespace clockrace
