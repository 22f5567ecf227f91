#pragma once

#include <clockrace/systems/expression/graph.hpp>

namespace clockrace {

// Forward differentiation, done once on the expression: `slope` gives the derivative of each load of the formula, or
// nothing for 0. Steps (comparisons, floor, C(n, k)) count as flat.
NodeId add_derivative(Graph& graph, const Formula& formula, const Graph::LeafMap& slope);

// The derivative of a node by its operand number `which`.
NodeId add_partial(Graph& graph, NodeId id, int which);

}  // namespace clockrace
