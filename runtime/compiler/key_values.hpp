// The constant values of a study's keys. Each function throws InputError on one that is out of range.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// For a key of a table such as "[run]".
Scope scope_in(const Compilation& c, std::string table);

double positive_number(Compilation& c, const Scope& scope, const Text& text, std::string_view key, double absent);
double whole_number(Compilation& c, const Scope& scope, const Text& text, std::string_view key, double absent,
                    double most);
std::vector<double> numbers_in(Compilation& c, const Scope& scope, const Text& text);

}  // namespace clockrace
