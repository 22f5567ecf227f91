// Brings a sample from the prior to the posterior, by raising the likelihood to higher and higher powers.
#pragma once

#include <clockrace/runtime/fit/step_proposal.hpp>

namespace clockrace {

// The sample is only a start for the chains, and need not be exact. The particles and the proposal are tuned on the
// way. Throws RunError if nothing fits.
std::vector<Point> temper(FitTarget& target, StepProposal& proposal);

}  // namespace clockrace
