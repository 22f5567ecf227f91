#pragma once

#include <clockrace/components/formula.hpp>

#include <array>
#include <functional>
#include <optional>
#include <unordered_map>

namespace clockrace {

using NodeId = std::uint32_t;

// Builds expressions, folding constants and sharing common parts. A node's operands have smaller ids than it has.
class Graph {
 public:
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  std::size_t size() const { return nodes_.size(); }

  NodeId constant(double value);
  NodeId column(const double* numbers);
  NodeId load(std::uint32_t block, std::uint32_t slot, Uses uses, const std::uint32_t* indices = nullptr);
  NodeId make(Op op, NodeId a, NodeId b = 0, NodeId c = 0, const Series* series = nullptr);

  // The operation of `like` on other operands.
  NodeId remake(const Node& like, NodeId a, NodeId b, NodeId c);

  std::optional<double> value_of(NodeId id) const;

  // Adds a formula. `leaf` may give a node to stand for each of its columns and loads.
  using LeafMap = std::function<std::optional<NodeId>(const Node&)>;
  NodeId add(const Formula& formula, const LeafMap& leaf = {});
  NodeId add_leaf(const Node& leaf) { return intern(leaf); }

  // The roots again, with other nodes standing for some of their parts.
  using Replacement = std::function<std::optional<NodeId>(NodeId)>;
  std::vector<NodeId> substitute(std::vector<NodeId> roots, const Replacement& replacement);

  // The ids that the roots depend on, the roots included, in rising order.
  std::vector<NodeId> reachable(std::vector<NodeId> roots) const;
  Formula extract(NodeId root) const;

 private:
  struct Hash {
    std::size_t operator()(const Node& node) const;
  };
  struct Same {
    bool operator()(const Node& x, const Node& y) const;
  };

  NodeId intern(const Node& node);
  std::optional<NodeId> simplified(const Node& node);
  NodeId whole_power(NodeId base, int exponent);

  std::vector<Node> nodes_;
  std::unordered_map<Node, NodeId, Hash, Same> ids_;
};

// The operands of a node, for a loop over the first arity(node.op) of them.
inline std::array<std::uint32_t, 3> operands(const Node& node) { return {node.a, node.b, node.c}; }

inline bool is_condition(Op op) { return op >= Op::less && op <= Op::either; }

}  // namespace clockrace
