// The whole fit of one scenario: from the prior to paths that fit the data.
#pragma once

#include <clockrace/runtime/fit/fit_summary.hpp>
#include <clockrace/runtime/fit/target.hpp>

namespace clockrace {

struct ScenarioFit {
  FitSummary summary;
  std::vector<FittedPath> paths;  // by replicate
  std::vector<double> prior;      // [draw, parameter]: a Latin hypercube
};

constexpr std::size_t stored_prior_draws = 256;

// The names of the drawn parameters' elements.
std::vector<std::string> fitted_names(const Net& net);

// Throws RunError if nothing fits the data.
ScenarioFit fit_scenario(FitTarget& target, const Net& net, const FitOptions& options);

}  // namespace clockrace
