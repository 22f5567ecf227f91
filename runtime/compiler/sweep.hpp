// [sweep]: the scenarios, and each one's values of the swept parameters.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// The parameter that a table's heading names. Letter case matters only where it tells parameters apart.
std::optional<std::string> parameter_headed(const Compilation& c, const std::string& heading);

std::vector<Text> swept_names(const Compilation& c);
void lower_sweep(Compilation& c);

}  // namespace clockrace
