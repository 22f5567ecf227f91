// Two-sided tests for seeded samples. Each returns a p-value.
#pragma once

#include <boost/math/special_functions/gamma.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace statistics {

// Kolmogorov's limit for the largest gap between distribution functions, with Stephens's correction for the size.
inline double kolmogorov(double gap, double size) {
  const double x = gap * (std::sqrt(size) + 0.12 + 0.11 / std::sqrt(size));
  if (x < 0.2) return 1;
  double sum = 0;
  for (int k = 1; k <= 100; ++k) sum += (k % 2 == 1 ? 2 : -2) * std::exp(-2.0 * k * k * x * x);
  return std::clamp(sum, 0.0, 1.0);
}

// Against a continuous distribution function.
template <class Cdf>
double ks(std::vector<double> sample, Cdf cdf) {
  std::sort(sample.begin(), sample.end());
  const auto size = static_cast<double>(sample.size());
  double gap = 0, below = 0;
  for (const double x : sample) {
    const double p = cdf(x);
    if (std::isnan(p)) return 0;
    gap = std::max({gap, p - below / size, (below + 1) / size - p});
    ++below;
  }
  return kolmogorov(gap, size);
}

inline double ks_uniform(const std::vector<double>& sample) {
  return ks(sample, [](double x) { return x; });
}

inline double ks_exponential(const std::vector<double>& sample) {
  return ks(sample, [](double x) { return -std::expm1(-x); });
}

// Conservative where there are ties.
inline double ks_two_sample(std::vector<double> a, std::vector<double> b) {
  std::sort(a.begin(), a.end());
  std::sort(b.begin(), b.end());
  const auto n = static_cast<double>(a.size()), m = static_cast<double>(b.size());
  double gap = 0;
  for (std::size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    const double x = std::min(a[i], b[j]);
    while (i < a.size() && a[i] == x) ++i;
    while (j < b.size() && b[j] == x) ++j;
    gap = std::max(gap, std::abs(static_cast<double>(i) / n - static_cast<double>(j) / m));
  }
  return kolmogorov(gap, n * m / (n + m));
}

// Counts against weights, which need not sum to 1. A count where the weight is 0 gives 0.
inline double chi_square(const std::vector<double>& counts, const std::vector<double>& weights) {
  const double scale =
      std::accumulate(counts.begin(), counts.end(), 0.0) / std::accumulate(weights.begin(), weights.end(), 0.0);
  double statistic = 0, freedom = -1;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const double expected = scale * weights[i];
    if (expected == 0 && counts[i] > 0) return 0;
    if (expected == 0) continue;
    statistic += (counts[i] - expected) * (counts[i] - expected) / expected;
    ++freedom;
  }
  return freedom > 0 ? boost::math::gamma_q(freedom / 2, statistic / 2) : 1;
}

inline double mean(const std::vector<double>& sample) {
  return std::accumulate(sample.begin(), sample.end(), 0.0) / static_cast<double>(sample.size());
}

inline double variance(const std::vector<double>& sample) {
  const double centre = mean(sample);
  double sum = 0;
  for (const double x : sample) sum += (x - centre) * (x - centre);
  return sum / static_cast<double>(sample.size() - 1);
}

// Of a large sample's mean against its expectation.
inline double z_test(const std::vector<double>& sample, double expected) {
  const double error = std::sqrt(variance(sample) / static_cast<double>(sample.size()));
  return std::erfc(std::abs(mean(sample) - expected) / error / std::sqrt(2.0));
}

// The indices that Benjamini and Hochberg's procedure rejects at this false-discovery rate.
inline std::vector<std::size_t> discoveries(const std::vector<double>& p_values, double rate) {
  std::vector<std::size_t> order(p_values.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return p_values[a] < p_values[b]; });
  const double step = rate / static_cast<double>(p_values.size());
  while (!order.empty() && p_values[order.back()] > step * static_cast<double>(order.size())) order.pop_back();
  return order;
}

}  // namespace statistics
