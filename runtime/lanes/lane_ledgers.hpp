// What hazards and branches put in scores and weights, as lane programs.
#pragma once

#include <clockrace/runtime/lanes/lane_graph.hpp>
#include <clockrace/runtime/lanes/lane_plan.hpp>

namespace clockrace {

// Adds the drifts to the plan's integrals, as outputs of the graph's next program.
void plan_drifts(const Net& net, LaneGraph& graph, LanePlan& plan);

// Makes plan.before_firing and plan.jumps.
void plan_jumps(const Net& net, LaneGraph& graph, LanePlan& plan);

}  // namespace clockrace
