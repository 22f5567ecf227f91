#pragma once

#include <clockrace/runtime/drivers/flows/instant.hpp>

namespace clockrace {

// An immediate transition whose input a flow keeps filling would fire without end. In the mean field it is one more
// flow, so fast that only a trace of its input is ever left. This adds those flows, and marks them in `instant.fluid`.
void add_fluid_immediates(const Net& net, LaneGraph& graph, FlowNet& flows, InstantPlan& instant);

}  // namespace clockrace
