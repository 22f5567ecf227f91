// What a result stores under /fit.
#pragma once

#include <clockrace/runtime/fit/scenario_fit.hpp>

namespace clockrace {

// `fit_of` gives each scenario's position in `fits`.
std::vector<FixedArray> fit_arrays(const std::vector<ScenarioFit>& fits, const std::vector<std::uint32_t>& fit_of,
                                   bool maximum);

}  // namespace clockrace
