// [outcomes], and the batches of a lone replicate.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Both add to layout.extras, after the drawn parameters.
void lower_outcomes(Compilation& c);
void lower_batches(Compilation& c);

}  // namespace clockrace
