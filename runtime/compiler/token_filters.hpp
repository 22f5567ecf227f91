// Turns what a guard, a rate or `match` says of single tokens into filters, which weigh each token of an input. The
// transition then reads only the totals of those weights, as it would counts.
#pragma once

#include <clockrace/runtime/compiler/firing_tokens.hpp>

namespace clockrace {

// The family has its guard and its timing.
void add_token_filters(Compilation& c, const Scope& scope, const TransitionDescription& transition,
                       FiringTokens& tokens, Family& family);

}  // namespace clockrace
