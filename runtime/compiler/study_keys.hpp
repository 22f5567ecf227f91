// The [run] and [sweep] tables.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// What must be known before any name is defined: the method, and which parameters are swept or tuned.
void declare_study(Compilation& c);
// Refuses keys that the method does not use, and changes to frozen parameters. All roles must be known.
void check_study(Compilation& c);

// It comes before anything that begins at its end.
void lower_warmup(Compilation& c);
void lower_run(Compilation& c);
// It comes once the result has all its variables.
void lower_precision(Compilation& c);

}  // namespace clockrace
