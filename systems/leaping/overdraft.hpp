// Takes back the firings of a leap that would leave a count below 0.
#pragma once

#include <clockrace/components/leap_columns.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace {

// Firings are undone whole, with all their changes, so every conservation law still holds. Those that drain an account
// lose equal shares, and what they fed may be overdrawn in turn. `owing` is scratch.
void reduce_firings(const LeapLedger& ledger, std::uint32_t account, State state, Variates& variates,
                    std::vector<std::uint32_t>& owing);

}  // namespace clockrace
