// Subscripts that read a token's attribute, and so can be checked only as a replicate runs.
//
// Outside its set, such a subscript selects a series of the attribute whose one value is NaN, and whose name is the
// set's. Formulas are evaluated whole, so only a second look can tell whether the result depends on that.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

#include <cmath>
#include <span>

namespace clockrace {

inline Series outside_of_set(std::string set) { return {.times = {0}, .values = {NAN}, .name = std::move(set)}; }

void check_subscripts(std::span<const Node> nodes, State state, std::size_t row);

// Throws PathFailure if a subscript is outside its set, unless an `if` does not choose it, or the other side of an
// `and` or `or` decides.
inline void check_subscripts(const Formula& formula, State state, std::size_t row) {
  if (formula.nodes.size() > 1 && (formula.uses() & uses::token)) check_subscripts(formula.nodes, state, row);
}
// The same for a key of a transition, which the failure then names.
void check_subscripts(const Net& net, Instance instance, const Formula& formula, State state);
// The same for a step's value, and for the arguments of its draw or tally if that is made.
inline void check_subscripts(const Step& step, State state, std::size_t row) {
  check_subscripts(step.value, state, row);
  for (const Formula& argument : step.law.values)
    if ((argument.uses() & uses::token) && evaluate(step.value, state, row) != 0)
      check_subscripts(argument, state, row);
}

}  // namespace clockrace
