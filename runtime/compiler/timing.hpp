// When a transition fires: the keys that go with a rate, hazard, delay, `at` or `immediate`.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

struct Factors {
  std::vector<NodeId> above, below;
};
// Of a product or quotient. What depends on parameters alone is one factor.
Factors factors_of(const Graph& graph, NodeId product);

// Also refuses keys that do not go with the timing.
Timing timing_of(const TransitionDescription& transition, const Scope& scope);

// The family's arcs are already bound.
void bind_timing(Compilation& c, const Scope& scope, const TransitionDescription& transition, Family& family);

// For an event of SBML, once its actions are bound.
void bind_trigger(Compilation& c, const Scope& scope, const TransitionDescription& transition, Family& family);

}  // namespace clockrace
