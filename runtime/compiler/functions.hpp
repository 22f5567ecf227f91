// Calls: mathematical functions, series, counts, histories, laws and random draws.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

#include <clockrace/systems/laws/law_form.hpp>

namespace clockrace {

Term bind_call(Compilation& c, const Scope& scope, const Syntax& call, std::uint32_t axis);

// The law is checked in every row in which its numbers are known.
LawFormula bind_law(Compilation& c, const Scope& scope, const Syntax& call, LawUse use);

// The scope of what is needed only where the condition has this truth.
Scope given(Compilation& c, const Scope& scope, const Term& condition, bool truth);

std::vector<const Formula*> formulas_of(const Step& step);

// Adds a step to the scope's, and works out what it reads.
void add_step(Compilation& c, const Scope& scope, Step step);

}  // namespace clockrace
