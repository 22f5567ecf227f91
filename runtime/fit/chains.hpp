// Particle marginal Metropolis-Hastings (Andrieu, Doucet and Holenstein 2010). A chain keeps its filter's estimate
// until it moves, so its law is the exact posterior however noisy the estimates are.
#pragma once

#include <clockrace/runtime/fit/fit_summary.hpp>
#include <clockrace/runtime/fit/step_proposal.hpp>

namespace clockrace {

struct ChainDraws {
  std::vector<Point> points;            // no two have one filter
  std::vector<std::uint32_t> point_of;  // by replicate; the chains take turns
};

// Runs chains from points among `starts`, until their draws are worth enough or the limit is reached. Without a
// proposal the normals stay as they are, and only the paths change. Fills in the summary's diagnostics.
ChainDraws run_chains(FitTarget& target, StepProposal* proposal, const std::vector<Point>& starts,
                      std::uint64_t replicates, const FitOptions& options, FitSummary& summary);

}  // namespace clockrace
