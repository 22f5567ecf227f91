#include <clockrace/systems/leaping/quantiles.hpp>

#include <clockrace/systems/laws/special.hpp>

#include <cmath>

namespace clockrace {

// P(N <= k) is the chance that a gamma variate of shape k + 1 exceeds the mean.
double poisson_quantile(double mean, double w, double low, double high) {
  const double level = families::normal_integrated_hazard(-w);
  while (low < high) {
    const double middle = low + std::floor((high - low) / 2);
    families::gamma_integrated_hazard(middle + 1, mean) <= level ? high = middle : low = middle + 1;
  }
  return low;
}

}  // namespace clockrace
