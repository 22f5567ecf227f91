#pragma once

#include <clockrace/components/hidden_stages.hpp>

#include <functional>

namespace clockrace {

// The net with stages in place of each Erlang or phase-type delay that is `wanted`, given the moves that a token makes,
// and whose tokens need no identity. It has the same law. Nothing if there is no such delay.
std::optional<StagedNet> with_hidden_stages(const Net& net,
                                            const std::function<bool(std::uint32_t family, double moves)>& wanted);

}  // namespace clockrace
