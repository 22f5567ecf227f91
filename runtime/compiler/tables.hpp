// Numbers that come in tables: indexed values and series.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// The symbol's elements from a long table, in which a missing row is 0, or from a labelled matrix.
Term read_table(const Compilation& c, const Table& given, const Symbol& symbol, const Domain& domain);

void define_series(Compilation& c, Symbol& symbol, const Scope& scope);

}  // namespace clockrace
