// Newton's method on the log-likelihood, whose slope and curvature come from a regression on points around the
// current one. That averages a filter's noise away, and needs no derivatives of the model.
#pragma once

#include <clockrace/runtime/fit/fit_summary.hpp>
#include <clockrace/runtime/fit/step_proposal.hpp>

namespace clockrace {

// From a start near the maximum, with about the width of its peak. Gives the summary its estimates.
Normals maximise(FitTarget& target, Spread start, FitSummary& summary);

}  // namespace clockrace
