#pragma once

#include <clockrace/systems/expression/graph.hpp>

namespace clockrace {

// Nodes between which a value is sure to lie. They are one node where the value is known.
struct Bounds {
  NodeId low = 0, high = 0;
  bool non_negative = false;  // known without evaluating `low`

  bool exact() const { return low == high; }
};

// Interval arithmetic, done once on the expression: `leaf` bounds each column and load of the formula, and the result
// bounds the formula. Where it has no finite bound, or may be NaN, a bound may be infinite or NaN. The bounds close in
// on the value as those of the leaves do.
Bounds add_bounds(Graph& graph, const Formula& formula, const std::function<Bounds(const Node&)>& leaf);
// The same for each of its nodes.
std::vector<Bounds> add_all_bounds(Graph& graph, const Formula& formula,
                                   const std::function<Bounds(const Node&)>& leaf);

// Whether a part of the formula that is in use may be a negative rate, or the root or logarithm of a negative number.
// Bounds leave such values out.
NodeId may_be_undefined(Graph& graph, const Formula& formula, const std::function<Bounds(const Node&)>& leaf);

// The upper bound of a hazard over a window of time, for thinning. No window about 0 gives a finite bound for
// if(t > 0, sin(t) / t, 1). So over an instant that is worth no firing, the values at its ends stand in for one.
NodeId add_hazard_bound(Graph& graph, const Formula& hazard, const std::function<Bounds(const Node&)>& leaf);

// Whether the node's value jumps as its operands move: a condition, floor, ceil, or a series of steps.
bool has_jumps(const Node& node);

}  // namespace clockrace
