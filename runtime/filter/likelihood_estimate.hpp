#pragma once

#include <cstdint>
#include <string>

namespace clockrace {

struct LikelihoodEstimate {
  double log_likelihood = 0;  // the log of an unbiased estimate
  double se = 0;              // NaN from one filter, or if no particle fits
  std::uint64_t particles = 0;

  std::string impossible;  // if it is -inf, why
  std::uint64_t failures = 0;
  std::string first_failure;
};

}  // namespace clockrace
