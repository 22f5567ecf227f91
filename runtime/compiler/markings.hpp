#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Refuses an initial marking that is known, and is no count. For an imported amount, the message suggests a
// `tokens_per_unit` that suits the whole model. All markings must be defined.
void check_markings(Compilation& c);

}  // namespace clockrace
