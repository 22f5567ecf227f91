// What a fit is asked, and what it says of itself.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clockrace {

struct FitOptions {
  bool maximum = false;         // the maximum-likelihood values, in place of the posterior
  std::uint64_t particles = 0;  // in each filter; by default tuned
  std::uint64_t chains = 16;
  std::uint64_t iterations = 0;  // the most of each chain; by default 400 for each draw that it gives
};

struct FittedParameter {
  std::string name;             // of one element
  double estimate = 0, se = 0;  // the posterior's mean and sd, or the maximum and its standard error
  double lower = 0, upper = 0;  // of the central 95% interval
  double effective_size = 0, r_hat = 0;
};

struct FitSummary {
  std::vector<FittedParameter> parameters;
  std::string shortfall;  // why it has not converged; empty if it has

  std::uint64_t particles = 0, iterations = 0;  // of each filter and of each chain
  double acceptance = 0;
  double effective_size = 0, r_hat = 0;  // the worst of the parameters' and the log-likelihood's

  double log_likelihood = 0, log_likelihood_se = 0;  // at the maximum

  std::uint64_t failures = 0;  // particles that failed, and so weigh nothing
  std::string first_failure;
};

}  // namespace clockrace
