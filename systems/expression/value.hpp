// Nodes of a graph with the usual operators, so that a formula can be written as one.
#pragma once

#include <clockrace/systems/expression/graph.hpp>

namespace clockrace {

struct Value {
  Graph* graph;
  NodeId id;

  Value like(double number) const { return {graph, graph->constant(number)}; }
  Value like(Value other) const { return other; }
  Value apply(Op op, Value b = {nullptr, 0}, Value c = {nullptr, 0}) const {
    return {graph, graph->make(op, id, b.id, c.id)};
  }
};

Value operator+(Value a, auto b) { return a.apply(Op::add, a.like(b)); }
Value operator-(Value a, auto b) { return a.apply(Op::subtract, a.like(b)); }
Value operator*(Value a, auto b) { return a.apply(Op::multiply, a.like(b)); }
Value operator/(Value a, auto b) { return a.apply(Op::divide, a.like(b)); }
Value less(Value a, auto b) { return a.apply(Op::less, a.like(b)); }
Value at_most(Value a, auto b) { return a.apply(Op::less_equal, a.like(b)); }
Value smaller(Value a, auto b) { return a.apply(Op::min, a.like(b)); }
Value larger(Value a, auto b) { return a.apply(Op::max, a.like(b)); }
Value select(Value condition, auto yes, auto no) {
  return condition.apply(Op::select, condition.like(yes), condition.like(no));
}
inline Value both(Value a, Value b) { return a.apply(Op::both, b); }
inline Value either(Value a, Value b) { return a.apply(Op::either, b); }
inline Value magnitude(Value a) { return a.apply(Op::abs); }

}  // namespace clockrace
