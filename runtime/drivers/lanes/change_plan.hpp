// What each outcome of a step does to the rows.
#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>
#include <clockrace/runtime/drivers/rows/lane_graph.hpp>

namespace clockrace {

void plan_changes(const Net& net, LaneGraph& graph, LanePlan& plan);

// Makes plan.lone, once the programs are known.
void plan_lone_steps(const Net& net, LanePlan& plan);

}  // namespace clockrace
