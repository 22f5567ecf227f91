// A misspelt label in a table of events, or in a comparison with one, matches nothing. These warn of both.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// The column is compared with a quoted label. Warns if no row has it.
void note_compared_label(Compilation& c, const Scope& scope, EventColumn column, const std::string& label);

// The column is compared with an index over this set of labels.
void note_compared_set(Compilation& c, EventColumn column, std::uint32_t set);

// Once every expression is bound. Warns of cells in those columns that the model names nowhere, and that look like
// slips.
void warn_of_unknown_labels(Compilation& c);

}  // namespace clockrace
