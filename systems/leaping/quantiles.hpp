// The slow, sure end of the vector draws: the few that an expansion leaves in doubt.
#pragma once

namespace clockrace {

// The least count from `low` to `high` at which the Poisson distribution function reaches the standard normal's at w.
double poisson_quantile(double mean, double w, double low, double high);

// The same for a binomial law with p up to 1/2, over all counts, for |w| < 9. Its cost grows as the standard deviation
// s, but an expansion's doubt falls as 1 / s^3.
double binomial_quantile(double n, double p, double w);

}  // namespace clockrace
