#include <clockrace/systems/expression/evaluate.hpp>

namespace clockrace {
namespace {

inline double run(const Formula& formula, State state, std::size_t row, double* results) {
  double* out = results;
  for (const Node& node : formula.nodes) {
    *out++ = arity(node.op) == 0 ? leaf_value(node, state, row)
                                 : operate(node, results[node.a], results[node.b], results[node.c]);
  }
  return out[-1];
}

}  // namespace

double evaluate_nodes(const Formula& formula, State state, std::size_t row) {
  // Two leaves and an operation, as in X - n, are most of what `do` computes.
  if (const Node* nodes = formula.nodes.data();
      formula.nodes.size() == 3 && arity(nodes[1].op) == 0 && arity(nodes[2].op) == 2)
    return operate(nodes[2], leaf_value(nodes[nodes[2].a], state, row), leaf_value(nodes[nodes[2].b], state, row), 0);
  constexpr std::size_t on_stack = 512;
  double few[on_stack];
  few[0] = 0;
  if (formula.nodes.size() <= on_stack) return run(formula, state, row, few);
  thread_local std::vector<double> many;
  many.resize(formula.nodes.size());
  return run(formula, state, row, many.data());
}

}  // namespace clockrace
