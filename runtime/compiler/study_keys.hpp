// The [run] and [sweep] tables.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

std::string_view method_name(Method method);

// What must be known before any name is defined: the method, and which parameters are swept or tuned.
void declare_study(Compilation& c);
// Once all roles are known.
void check_frozen_parameters(Compilation& c);

void lower_sweep(Compilation& c);
void lower_run(Compilation& c);

}  // namespace clockrace
