// What a firing does: its reaction and its `do`.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

SlotColumn bind_place(Compilation& c, const Scope& scope, const Syntax& syntax);

// The most tokens that the arc takes from its place, in any of a family's rows.
double most_taken(const Arc& arc, std::uint32_t rows);

// Sets the family's arcs and, for a delay, `per`. An output whose count is not known before the run becomes an action.
void bind_reaction(Compilation& c, const Scope& scope, const TransitionDescription& transition, Family& family);

void bind_actions(Compilation& c, const Scope& scope, const FamilySymbol& symbol, Family& family);

}  // namespace clockrace
