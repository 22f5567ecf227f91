#include <clockrace/runtime/compiler/shares.hpp>

#include <clockrace/systems/expression/graph.hpp>

namespace clockrace {
namespace {

// Whether it is a condition, or is made of conditions, 0 and 1 by `if`, products, min, max and 1 - x.
bool is_binary(const Formula& formula, const std::vector<bool>& binary_blocks) {
  std::vector<bool> binary;
  const auto is_one = [&](std::uint32_t id) {
    return formula.nodes[id].op == Op::constant && formula.nodes[id].value == 1;
  };
  const auto judge = [&](const Node& node) -> bool {
    switch (node.op) {
      case Op::constant: return node.value == 0 || node.value == 1;
      case Op::load: return binary_blocks[node.a];
      case Op::select: return binary[node.b] && binary[node.c];
      case Op::subtract: return is_one(node.a) && binary[node.b];
      case Op::multiply:
      case Op::min:
      case Op::max: return binary[node.a] && binary[node.b];
      default: return is_condition(node.op);
    }
  };
  for (const Node& node : formula.nodes) binary.push_back(judge(node));
  return binary.back();
}

}  // namespace

void mark_shares(Net& net) {
  std::vector<bool> binary_blocks(net.blocks.size());
  for (const Derived& derived : net.derived)
    if (derived.kind == Derived::Kind::value && derived.count == net.blocks[derived.block].size)
      binary_blocks[derived.block] = is_binary(derived.body, binary_blocks);
  for (std::size_t v = 0; v < net.recorded.size(); ++v) {
    const Formula& value = net.recorded[v].value;
    net.layout.paths[v].share = (value.uses() & (uses::changing | uses::drawn)) && is_binary(value, binary_blocks);
  }
  for (std::size_t v = 0; v < net.outcomes.size(); ++v)
    net.layout.extras[net.drawn_blocks.size() + v].share = is_binary(net.outcomes[v].value, binary_blocks);
}

}  // namespace clockrace
