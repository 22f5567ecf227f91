// The rows of a net's clocks, and the arithmetic on them. Outputs belong to the graph's next program.
#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>
#include <clockrace/runtime/drivers/rows/lane_graph.hpp>

namespace clockrace {

void add_clock_rows(const Net& net, LaneGraph& graph, LanePlan& plan);

// No clock starts or stops while `instant` holds. Returns the numbers that are otherwise wanted.
std::vector<NodeId> plan_wanted_clocks(const Net& net, LaneGraph& graph, LanePlan& plan, NodeId instant);

// Whether an instance changes a place whose tokens have clocks.
bool moves_clocked(const LanePlan& plan, const Family& family, std::uint32_t row);

// That of the delay with the earliest clock.
NodeId earliest_outcome(LaneGraph& graph, const LanePlan& plan);

// For a program that runs after the firing.
void plan_ranks_taken(LaneGraph& graph, LanePlan& plan);

}  // namespace clockrace
