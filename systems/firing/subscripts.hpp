// Subscripts that read a token's attribute, and so can be checked only as a replicate runs.
//
// Outside its set, such a subscript selects a series of the attribute whose one value is NaN, and whose name is the
// set's. Formulas are evaluated whole, so only a second look can tell whether the result depends on that.
#pragma once

#include <clockrace/components/net.hpp>

#include <cmath>

namespace clockrace {

inline Series outside_of_set(std::string set) { return {.times = {0}, .values = {NAN}, .name = std::move(set)}; }

// Throws PathFailure if a subscript is outside its set, unless an `if` does not choose it, or the other side of an
// `and` or `or` decides.
void check_subscripts(const Formula& formula, State state, std::size_t row);
// The same for a key of a transition, which the failure then names.
void check_subscripts(const Net& net, Instance instance, const Formula& formula, State state);
// The same for a step's value, and for the arguments of its draw or tally if that is made.
void check_subscripts(const Step& step, State state, std::size_t row);

}  // namespace clockrace
