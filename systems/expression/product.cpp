#include <clockrace/systems/expression/product.hpp>

#include <clockrace/systems/expression/graph.hpp>

namespace clockrace {

std::optional<SlotProduct> as_product(const Formula& formula, std::size_t most_loads) {
  const auto changes = [](const Node& node) { return (node.uses & uses::changing) != 0; };
  SlotProduct product;
  for (std::vector<const Node*> waiting{&formula.root()}; !waiting.empty();) {
    const Node& node = *waiting.back();
    waiting.pop_back();
    if (!changes(node)) continue;
    if (node.op == Op::load && product.loads.size() < most_loads) {
      product.loads.push_back(node);
    } else if (node.op == Op::multiply) {
      waiting.insert(waiting.end(), {&formula.nodes[node.a], &formula.nodes[node.b]});
    } else if (node.op == Op::negate || (node.op == Op::divide && !changes(formula.nodes[node.b]))) {
      waiting.push_back(&formula.nodes[node.a]);
    } else {
      return std::nullopt;
    }
  }
  Graph g;
  product.coefficient = g.extract(
      g.add(formula, [&](const Node& leaf) { return changes(leaf) ? std::optional(g.constant(1)) : std::nullopt; }));
  return product;
}

}  // namespace clockrace
