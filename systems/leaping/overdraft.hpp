// Takes back the firings of a leap that would leave a count below 0.
#pragma once

#include <clockrace/components/leap_columns.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace {

// Firings are undone whole, with all their changes, so every conservation law still holds. Those that drain a place
// lose equal shares, and what they fed may be overdrawn in turn. `owing` is scratch.
void reduce_firings(const Stoichiometry& stoichiometry, std::uint32_t place, State state, Variates& variates,
                    std::vector<std::uint32_t>& owing);

}  // namespace clockrace
