// Sums that are adjusted by the changes of their terms.
#pragma once

#include <cstddef>

namespace clockrace {

// A sum's wear is the total size of what has been added since it was last added up afresh. It is wrong by at most 2^-53
// of that, and is sound while its wear is at most this many times its size.
constexpr double most_wear = 0x1p22;

// Consecutive sums, each with a bracket.
struct RunningSums {
  double *values, *wear;
  const double *low, *high;
};

// Adds `change` times their weights to the first of `count` sums, and returns to how many. It stops a little before the
// end, and before any that would leave its bracket or cease to be sound.
std::size_t add_within_brackets(const RunningSums& sums, const double* weights, double change, std::size_t count);

}  // namespace clockrace
