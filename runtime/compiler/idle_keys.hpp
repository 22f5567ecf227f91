// Keys that can do nothing where they stand. Their author expects an effect, so the model is not the one that was
// meant.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Once all transitions are lowered. It goes by the model's shape, so that setting a parameter makes no key idle.
void refuse_idle_keys(const Compilation& c);

}  // namespace clockrace
