#pragma once

#include <clockrace/systems/expression/graph.hpp>

namespace clockrace {

// What a derivative is where its variable moves a step (a comparison or floor) or a kink (abs, min or max).
enum class Corners {
  ignored,    // a step is flat, and a kink has the slope of one side
  undefined,  // NaN at a kink, and for a step that a random value may lie on either side of
  lasting,    // the same under an integral over time, to which a kink that is met only for an instant is nothing
};

// Forward differentiation, done once on the expression: `slope` gives the derivative of each load of the formula, or
// nothing for 0.
NodeId add_derivative(Graph& graph, const Formula& formula, const Graph::LeafMap& slope,
                      Corners corners = Corners::ignored);

// The derivative of a node by its operand number `which`.
NodeId add_partial(Graph& graph, NodeId id, int which);

}  // namespace clockrace
