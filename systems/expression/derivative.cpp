#include <clockrace/systems/expression/derivative.hpp>

namespace clockrace {
namespace {

struct Dual {
  NodeId value = 0, slope = 0;
};

NodeId chain_rule(Graph& g, const Node& node, NodeId value, const Dual& a, const Dual& b, const Dual& c) {
  const auto times = [&](NodeId x, NodeId y) { return g.make(Op::multiply, x, y); };
  const auto over = [&](NodeId x, NodeId y) { return g.value_of(x) == 0.0 ? x : g.make(Op::divide, x, y); };
  const auto plus = [&](NodeId x, NodeId y) { return g.make(Op::add, x, y); };
  const auto minus = [&](NodeId x, NodeId y) { return g.make(Op::subtract, x, y); };
  const NodeId zero = g.constant(0), one = g.constant(1);
  // x times y, where an x of 0 wins over an infinite y.
  const auto unless_zero = [&](NodeId x, NodeId y) { return g.make(Op::select, x, times(x, y), zero); };
  switch (node.op) {
    case Op::negate: return minus(zero, a.slope);
    case Op::abs: return g.make(Op::select, g.make(Op::less, a.value, zero), minus(zero, a.slope), a.slope);
    case Op::exp: return times(value, a.slope);
    case Op::log: return over(a.slope, a.value);
    case Op::sqrt: return unless_zero(a.slope, over(g.constant(0.5), value));
    case Op::sin: return times(g.make(Op::cos, a.value), a.slope);
    case Op::cos: return minus(zero, times(g.make(Op::sin, a.value), a.slope));
    case Op::tan: return times(plus(one, times(value, value)), a.slope);
    case Op::checked: return a.slope;
    case Op::series: return times(g.make(Op::series_slope, a.value, 0, 0, node.series), a.slope);
    case Op::add: return plus(a.slope, b.slope);
    case Op::shortfall:
    case Op::subtract: return minus(a.slope, b.slope);
    case Op::multiply: return plus(times(a.slope, b.value), times(a.value, b.slope));
    case Op::divide: return over(minus(a.slope, times(value, b.slope)), b.value);
    case Op::power:
      return plus(unless_zero(a.slope, times(b.value, g.make(Op::power, a.value, minus(b.value, one)))),
                  times(b.slope, unless_zero(value, g.make(Op::log, a.value))));
    case Op::min: return g.make(Op::select, g.make(Op::less, b.value, a.value), b.slope, a.slope);
    case Op::max: return g.make(Op::select, g.make(Op::less, a.value, b.value), b.slope, a.slope);
    case Op::select: return g.make(Op::select, a.value, b.slope, c.slope);
    default: return zero;
  }
}

}  // namespace

NodeId add_partial(Graph& graph, NodeId id, int which) {
  const Node node = graph[id];
  const auto operand = [&](int i) { return Dual{operands(node)[i], graph.constant(i == which)}; };
  return chain_rule(graph, node, id, operand(0), operand(1), operand(2));
}

NodeId add_derivative(Graph& graph, const Formula& formula, const Graph::LeafMap& slope) {
  const NodeId zero = graph.constant(0);
  std::vector<Dual> duals(formula.nodes.size());
  for (std::size_t i = 0; i < duals.size(); ++i) {
    const Node& node = formula.nodes[i];
    if (arity(node.op) == 0) {
      duals[i] = {graph.add_leaf(node), node.op == Op::load ? slope(node).value_or(zero) : zero};
      continue;
    }
    const Dual &a = duals[node.a], &b = duals[node.b], &c = duals[node.c];
    const NodeId value = graph.remake(node, a.value, b.value, c.value);
    duals[i] = {value, chain_rule(graph, node, value, a, b, c)};
  }
  return duals.back().slope;
}

}  // namespace clockrace
