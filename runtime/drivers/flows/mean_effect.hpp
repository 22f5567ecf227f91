// What a `do` does on average, for the mean field of a transition that fires at a rate.
#pragma once

#include <clockrace/runtime/drivers/flows/flows.hpp>

namespace clockrace {

// The mean change that the instance's `do` makes to each place, from the marking before the firing. Throws InputError
// if it assigns a parameter, or is not linear in its random draws.
std::map<Row, NodeId> mean_effect(const Net& net, LaneGraph& graph, Instance instance);

}  // namespace clockrace
