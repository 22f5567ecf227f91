// Compares two runs: path by path, or in distribution.
#pragma once

#include <cstdlib>
#include <cstring>
#include <numeric>

#include "model_runs.hpp"
#include "statistics.hpp"

namespace model_runs {

// CLOCKRACE_NETS=first:count asks for other nets, or more of them.
inline std::vector<std::uint64_t> seeds(std::uint64_t count) {
  std::uint64_t first = 0;
  if (const char* wanted = std::getenv("CLOCKRACE_NETS")) {
    first = std::stoull(wanted);
    count = std::stoull(std::strchr(wanted, ':') + 1);
  }
  std::vector<std::uint64_t> all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

// Drivers may add in different orders, so values that should be one atom can differ in their last digits.
inline std::vector<double> coarse(std::vector<double> values) {
  for (double& value : values) value = std::isnan(value) ? -1 : std::floor(value * 1e4 + 0.371);
  return values;
}

inline std::vector<std::vector<double>> features(const Paths& paths) {
  std::vector<std::vector<double>> all{{paths.events.begin(), paths.events.end()}, coarse(paths.end_time)};
  for (const Variable& variable : paths.model->layout().paths)
    all.push_back(coarse(paths.at(variable.name, 1 + all.size() % 2 * 2)));
  return all;
}

// Of the difference between two means, which sees small shifts that Kolmogorov and Smirnov miss in counts.
inline double same_mean(const std::vector<double>& a, const std::vector<double>& b) {
  const double gap = statistics::mean(a) - statistics::mean(b);
  const double variance = (statistics::variance(a) + statistics::variance(b)) / static_cast<double>(a.size());
  return gap == 0 ? 1 : std::erfc(std::abs(gap) / std::sqrt(2 * variance));
}

inline double least_p_value(const Paths& one, const Paths& other) {
  const auto a = features(one), b = features(other);
  double least = 1;
  for (std::size_t k = 0; k < a.size(); ++k)
    least = std::min({least, statistics::ks_two_sample(a[k], b[k]), same_mean(a[k], b[k])});
  return least;
}

inline bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

inline bool same_events(const Paths& a, const Paths& b) {
  const auto same = [](const EventLog& x, const EventLog& y) {
    return x.time == y.time && x.transition == y.transition && x.instance == y.instance && x.token == y.token;
  };
  return a.status == b.status && a.events == b.events && a.end_time == b.end_time &&
         (a.logs.empty() || b.logs.empty() || std::equal(a.logs.begin(), a.logs.end(), b.logs.begin(), same));
}

inline bool same_paths(const Paths& a, const Paths& b) {
  const auto same = [&](const Variable& x) {
    return same_bits(a.paths[a.variable(x.name)], b.paths[b.variable(x.name)]);
  };
  return same_events(a, b) && std::equal(a.extras.begin(), a.extras.end(), b.extras.begin(), same_bits) &&
         std::all_of(b.model->layout().paths.begin(), b.model->layout().paths.end(), same);
}

template <class Edit>
ModelDescription edited(ModelDescription model, Edit edit) {
  edit(model);
  return model;
}

}  // namespace model_runs
