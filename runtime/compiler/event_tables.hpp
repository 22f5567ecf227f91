// The columns of a table of events: `m.day`, where the index m runs over the table's rows.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// The table whose rows are the members of this axis, if there is one.
const Table* table_of_axis(const Compilation& c, std::uint32_t axis);

bool is_column(const Compilation& c, const Scope& scope, const Syntax& syntax);

// Its cells as numbers, or else as members of the set `axis`. Only the scope's active rows need valid cells.
Term bind_column(Compilation& c, const Scope& scope, const Syntax& column, std::uint32_t axis);

// The same as positions in the set.
PositionColumn bind_column_index(Compilation& c, const Scope& scope, const Syntax& column, std::uint32_t axis);

// For a comparison with an index: each cell's position among the labels of `axis`, or else its number, if it has one.
std::vector<std::optional<double>> column_keys(const Compilation& c, const Scope& scope, const Syntax& column,
                                               std::uint32_t axis);

// == or != with a column on either side, whose cells may then be labels.
Term compare_column(Compilation& c, const Scope& scope, const Syntax& comparison);

}  // namespace clockrace
