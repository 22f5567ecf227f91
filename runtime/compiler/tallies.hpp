// A tally is a last statement in the `do` of each transition that it is on, and so reads whatever `do` can.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Lays the tallies out in the result, and gives the transitions their statements.
void declare_tallies(Compilation& c);

// The scope of a transition's `do`, with messages that name the statement's tally.
Scope tally_scope(const Scope& actions, const Statement& statement);

void bind_tally(Compilation& c, const Scope& actions, const Statement& statement);

}  // namespace clockrace
