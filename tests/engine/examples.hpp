// For small models whose answers are known, on every driver.
#pragma once

#include <fmt/format.h>

#include "catch.hpp"
#include "model_runs.hpp"
#include "statistics.hpp"

namespace model_runs {

using Values = std::vector<double>;

// A list of keys for each of [places] and [transitions], and any other tables.
inline std::string net(const std::string& places, const std::string& transitions,
                       const std::string& rest = "run = { until = 4, every = 1 }") {
  return fmt::format("places = {{ {} }}\n{}\n[transitions]\n{}\n", places, rest, transitions);
}

inline std::string any_driver() { return GENERATE(from_range(drivers)); }

inline bool has_mean(const Values& sample, double expected) { return statistics::z_test(sample, expected) > 1e-5; }

}  // namespace model_runs
