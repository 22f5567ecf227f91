#pragma once

#include <clockrace/runtime/drivers/rows/lane_graph.hpp>
#include <clockrace/systems/ode/problem.hpp>

namespace clockrace {

// For each variable, whether a mere trace of it can come to matter. That takes a cycle of variables which feed one
// another and multiply on the way, as infected people do. The variable is on one, or feeds one. Plain decays and
// exchanges have none. The `partials` are beside the shape's `reads`.
std::vector<bool> find_regrowing(const Net& net, const Graph& graph, const OdeShape& shape,
                                 const std::vector<NodeId>& fluxes, const std::vector<NodeId>& partials);

}  // namespace clockrace
