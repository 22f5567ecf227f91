// The table of `draws`, whose rows give the replicates their parameters in turn.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Marks the parameters that have columns. It comes after any sweep has marked its own.
void declare_given_draws(Compilation& c);
void lower_given_draws(Compilation& c);

}  // namespace clockrace
