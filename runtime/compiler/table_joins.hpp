#pragma once

#include <clockrace/runtime/compiler/sets.hpp>

namespace clockrace {

// As expand(), less some of the rows in which the condition fails. With `for m in moves if m.source == h`, each h meets
// only its own moves, so the cost is that of the table and not of the product. The caller still applies the condition.
Expansion expand_where(Compilation& c, const Scope& scope, const std::vector<Binding>& bindings,
                       const Syntax& condition);

}  // namespace clockrace
