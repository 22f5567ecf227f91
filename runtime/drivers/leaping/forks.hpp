// Immediates that share out a place's tokens by weight, fired in all lanes at once after a leap.
//
// A fork is such a place, and its ways are the immediates that take from it. Each way in turn takes a binomial share of
// the tokens that are left. Whatever the forks do not move, `Instant` does, one lane at a time.
#pragma once

#include <clockrace/runtime/drivers/flows/instant.hpp>

namespace clockrace {

// Binomial draws, each round of which may depend on those before it.
struct BinomialRounds {
  struct Round {
    LaneProgram before;
    FiringRows trials;
  };

  std::vector<Round> rounds;
  LaneProgram after;
};

// Round k draws the firings of way k, for every fork that has a further way. The last ways and the events come after.
struct ForkPlan : BinomialRounds {
  Stoichiometry stoichiometry;  // by place only; it has none if there are no forks
};

ForkPlan plan_forks(const Net& net, const InstantPlan& instant, LaneGraph& graph);

}  // namespace clockrace
