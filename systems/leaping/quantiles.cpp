#include <clockrace/systems/leaping/quantiles.hpp>

#include <clockrace/systems/laws/special/special.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace clockrace {

// P(N <= k) is the chance that a gamma variate of shape k + 1 exceeds the mean.
double poisson_quantile(double mean, double w, double low, double high) {
  const double level = kinds::normal_integrated_hazard(-w);
  while (low < high) {
    const double middle = low + std::floor((high - low) / 2);
    kinds::gamma_integrated_hazard(middle + 1, mean) <= level ? high = middle : low = middle + 1;
  }
  return low;
}

// Masses are summed from the nearer tail, in units of the first that matters. Only their ratios are needed, and those
// lose nothing to a huge n or a tiny p.
double binomial_quantile(double n, double p, double w) {
  const double mean = n * p, odds = p / (1 - p), reach = 12 * std::sqrt(mean) + 40;
  const double first = std::max(0.0, std::floor(mean - reach)), last = std::min(n, std::ceil(mean + reach));
  const auto ratio = [&](double k) { return odds * (n - k) / (k + 1); };  // P(k + 1) / P(k)
  double total = 1, mass = 1, count = first;
  for (; count < last; ++count) total += mass *= ratio(count);
  double tail = total * std::erfc(std::abs(w) / std::numbers::sqrt2) / 2;
  if (w > 0) {
    while ((tail -= mass) >= 0) mass /= ratio(--count);
  } else {
    for (count = first, mass = 1; (tail -= mass) > 0; ++count) mass *= ratio(count);
  }
  return count;
}

}  // namespace clockrace
