#pragma once

#include <clockrace/runtime/drivers/rows/lane_graph.hpp>
#include <clockrace/systems/ode/problem.hpp>

namespace clockrace {

// The fluxes' partial derivatives by the variables, which are numbered by their rows. This sets the shape's `offsets`
// and `reads`, unless the Jacobian is too dense to be worth writing out.
std::vector<NodeId> add_partials(Graph& graph, const std::vector<NodeId>& fluxes,
                                 const std::unordered_map<Row, int>& variables, OdeShape& shape);

}  // namespace clockrace
