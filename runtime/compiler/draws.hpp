// Random draws, which are steps that leave their results in slots of their own.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

bool is_draw_name(const std::string& name);
std::vector<std::string> draw_names();

// The law's arguments in order, with the entries of a list written out.
std::vector<Term> bind_count_values(Compilation& c, const Scope& scope, const Syntax& call, const CountLaw& law);

// A draw of one number.
Term bind_draw(Compilation& c, const Scope& scope, const Syntax& call);

// Whether it is a draw that splits a number into parts, as multinomial() does.
bool is_split(const Compilation& c, const Syntax& syntax);

// The parts of such a draw, of which `receiver` takes `wanted`.
std::vector<Term> bind_split(Compilation& c, const Scope& scope, const Syntax& call, std::size_t wanted,
                             std::string_view receiver);

// The same as the values of a name's elements at time 0, for the scope's rows.
Term bind_split_elements(Compilation& c, const Scope& scope, const Syntax& call, const std::string& name);

// Adds a step that computes the value, and returns what reads it.
Term computed_once(Compilation& c, const Scope& scope, const Term& value);

}  // namespace clockrace
