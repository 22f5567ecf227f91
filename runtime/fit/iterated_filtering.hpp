// Iterated filtering (Ionides, Nguyen, Atchadé, Stoev and King 2015): each particle has parameters of its own, which
// take ever smaller random steps, and each pass through the data starts from the swarm that the last one left.
#pragma once

#include <clockrace/runtime/fit/step_proposal.hpp>

namespace clockrace {

// Where the best of several swarms ends, which is near the maximum of the likelihood. Throws RunError if none fits.
Spread filter_iteratively(FitTarget& target);

}  // namespace clockrace
