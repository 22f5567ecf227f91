// Keys that can do nothing where they stand. Their author expects an effect, so the model is not the one that was
// meant.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Once all transitions are lowered. A parameter that switches a transition off and on makes no key idle.
void refuse_idle_keys(const Compilation& c);

}  // namespace clockrace
