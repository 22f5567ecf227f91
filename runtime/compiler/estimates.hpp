// Scores, proposals, splitting and likelihoods, added to a net that is otherwise whole.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

void lower_estimates(Compilation& c);

// Gives the net one functional, for the log-likelihood of given events, instead.
void lower_likelihood(Compilation& c);

// Refuses a score or proposal that would be biased.
void refuse_biased(const Compilation& c);

// Refuses a model whose path its events do not settle.
void refuse_unobserved(const Compilation& c);

}  // namespace clockrace
