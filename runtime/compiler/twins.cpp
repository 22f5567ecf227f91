#include <clockrace/runtime/compiler/twins.hpp>

#include <clockrace/systems/expression/derived.hpp>

#include <algorithm>

namespace clockrace {

Twins::Twins(Compilation& c, std::map<std::uint32_t, Term> values) : c_(c), seeds_(std::move(values)) {
  for (const Derived& derived : c.net.derived)
    if (!twins_.contains(derived.block) && moves(derived.body)) twins_[derived.block] = none;
}

Twins::Twins(Compilation& c, std::uint32_t parameter_block, Corners corners) : Twins(c, {{parameter_block, Term{1}}}) {
  corners_ = corners;
}

bool Twins::moves(const Formula& formula) const {
  return std::any_of(formula.nodes.begin(), formula.nodes.end(),
                     [&](const Node& x) { return x.op == Op::load && (seeds_.contains(x.a) || twins_.contains(x.a)); });
}

Term Twins::of(const Formula& formula) {
  add_twins_for(formula);
  return rewritten(formula, false);
}

void Twins::replace(Formula& formula) {
  if (moves(formula)) formula = c_.formula(of(formula));
}

void Twins::add_twins_for(const Formula& formula) {
  const auto lacks_twin = [&](std::uint32_t block) { return twins_.contains(block) && twins_[block] == none; };
  for (const std::uint32_t id : derived_needed(c_.net, {&formula}, lacks_twin))
    if (lacks_twin(c_.net.derived[id].block)) add_twin(c_.net.derived[id].block);
}

// All that it reads has its twin already.
Term Twins::rewritten(const Formula& formula, bool integrated) {
  const auto leaf = [&](const Node& node) -> std::optional<NodeId> {
    if (node.op != Op::load) return std::nullopt;
    if (seeds_.contains(node.a)) return c_.node(seeds_.at(node.a));
    if (!twins_.contains(node.a)) return std::nullopt;
    const std::uint32_t twin = twins_[node.a];
    return c_.load(SlotColumn{twin, node.b - c_.net.blocks[node.a].first + c_.net.blocks[twin].first, node.indices})
        .node;
  };
  if (formula.empty()) return {corners_ ? 0.0 : 1.0};
  if (!corners_) return c_.term(c_.graph.add(formula, leaf));
  return c_.term(add_derivative(c_.graph, formula, leaf, integrated ? Corners::lasting : *corners_));
}

void Twins::add_twin(std::uint32_t block) {
  const Block original = c_.net.blocks[block];
  std::vector<Derived> parts;
  for (const std::uint32_t id : original.derived) {
    Derived part = c_.net.derived[id];
    const bool integrated = part.kind == Derived::Kind::integral;
    if (integrated) add_twins_for(part.body);  // derived_needed() leaves it out
    part.body = c_.formula(rewritten(part.body, integrated));
    parts.push_back(std::move(part));
  }
  // A sum, an integral and a change are all linear, so each has its own kind as its derivative.
  if (parts[0].kind == Derived::Kind::integral || parts[0].kind == Derived::Kind::change) {
    twins_[block] = c_.add_derived(std::move(parts[0]));
    return;
  }
  const std::uint32_t twin = c_.add_block(Block::Kind::derived, original.name, original.size, original.uses),
                      first = c_.net.blocks[twin].first;
  c_.net.blocks[twin].axes = original.axes;
  if (!corners_) std::copy_n(c_.net.initial.begin() + original.first, original.size, c_.net.initial.begin() + first);
  for (Derived& part : parts) {
    part.block = twin;
    part.first += first - original.first;
    c_.net.blocks[twin].derived.push_back(static_cast<std::uint32_t>(c_.net.derived.size()));
    c_.net.derived.push_back(std::move(part));
  }
  twins_[block] = twin;
}

}  // namespace clockrace
