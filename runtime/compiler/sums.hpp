// A sum is computed once for each distinct value of the outer indices that it uses, however many rows read it.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// sum(body for ...).
Term bind_sum(Compilation& c, const Scope& scope, const Syntax& sum);

// sum(name).
Term bind_total(Compilation& c, const Scope& scope, const Syntax& name);

}  // namespace clockrace
