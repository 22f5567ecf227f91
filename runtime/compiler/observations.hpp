// The [observations] table.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Their laws and their data, which may give [run] its times.
void lower_observations(Compilation& c);

// Once the sample times and all else that is recorded are known.
void record_observations(Compilation& c);

// Refuses a model whose data have no likelihood, and makes its net one that can be filtered.
void lower_filtering(Compilation& c);

}  // namespace clockrace
