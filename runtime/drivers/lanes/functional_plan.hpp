// What hazards and branches put in scores and weights, as lane programs.
#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>
#include <clockrace/runtime/drivers/rows/lane_graph.hpp>

namespace clockrace {

// For a jump's node, the row in which an earlier program leaves it.
using KnownJumps = std::map<NodeId, NodeId>;

// Adds the drifts to the plan's integrals, as outputs of the graph's next program. That program also computes the jumps
// that do not use t, as they have much in common with the drifts.
KnownJumps plan_drifts(const Net& net, LaneGraph& graph, LanePlan& plan);

// Makes plan.before_firing and plan.jumps.
void plan_jumps(const Net& net, LaneGraph& graph, LanePlan& plan, const KnownJumps& known);

}  // namespace clockrace
