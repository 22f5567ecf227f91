// Lists a net's formulas, and what they read.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

using Formulas = std::vector<const Formula*>;

// Each appends those that are not empty.
void add_formulas(const LawFormula& law, Formulas& all);
void add_formulas(const std::vector<Step>& steps, Formulas& all);
void add_formulas(const Family& family, Formulas& all);

// Those of `stop`, of tokens and of the observations.
Formulas formulas_beside_transitions(const Net& net);
// All on which a path depends once it has been set up, and those of the observations.
Formulas formulas_of_paths(const Net& net);

// For each block, whether the formulas read it, directly or through derived values, integrals and lags.
std::vector<bool> blocks_read(const Net& net, Formulas formulas);

}  // namespace clockrace
