#include <clockrace/runtime/drivers/flows/crossings.hpp>

#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/expression/value.hpp>

#include <algorithm>
#include <numeric>

namespace clockrace {
namespace {

// What is known of a value as the counts move.
struct Shape {
  bool non_negative = true;
  bool jumps = false;  // as mod(X, 10) does, which passes from 9 to 0 without meeting 5
};

class Shapes {
 public:
  explicit Shapes(const Net& net) : net_(net) {}

  Shape of(const Formula& formula) {
    Graph graph;
    bool jumps = std::any_of(formula.nodes.begin(), formula.nodes.end(),
                             [](const Node& node) { return has_jumps(node) && (node.uses & uses::marking); });
    const Bounds bounds = add_bounds(graph, formula, [&](const Node& leaf) {
      const Shape shape = leaf.op == Op::load ? of_block(leaf.a) : Shape{false};
      jumps |= shape.jumps;
      return Bounds{graph.add_leaf(leaf), graph.add_leaf(leaf), shape.non_negative};
    });
    return {bounds.non_negative, jumps};
  }

 private:
  Shape of_block(std::uint32_t id) {
    if (const auto known = blocks_.find(id); known != blocks_.end()) return known->second;
    const Block& block = net_.blocks[id];
    const bool is_lag = std::ranges::find(net_.lags, id, &Lag::block) != net_.lags.end();
    Shape all{(block.uses & uses::marking) && !net_.is_signed(block) && !is_lag};
    if (all.non_negative) blocks_[id] = all;  // its parts may read one another
    for (const std::uint32_t part : all.non_negative ? block.derived : std::vector<std::uint32_t>()) {
      const Shape shape = of(net_.derived[part].body);
      all = {all.non_negative && shape.non_negative, all.jumps || shape.jumps};
    }
    return blocks_[id] = all;
  }

  const Net& net_;
  std::unordered_map<std::uint32_t, Shape> blocks_;
};

// Whether a leap can carry one side of an equality past the other. The common I == 0 then costs nothing.
bool can_cross(const Net& net, const Graph& g, const Node& node) {
  if ((node.op != Op::equal && node.op != Op::not_equal) || !(node.uses & uses::marking)) return false;
  Shapes shapes(net);
  const Shape a = shapes.of(g.extract(node.a)), b = shapes.of(g.extract(node.b));
  const bool at_limit = (a.non_negative && g.value_of(node.b) == 0.0) || (b.non_negative && g.value_of(node.a) == 0.0);
  return !a.jumps && !b.jumps && !at_limit;
}

bool within(double gap, double overshoot) { return gap * overshoot > 0 && std::abs(gap) <= std::abs(overshoot); }

Value within(Value gap, Value overshoot) {
  return both(less(gap.like(0), gap * overshoot), at_most(magnitude(gap), magnitude(overshoot)));
}

}  // namespace

Crossings::Crossings(Net& net) : net_(&net) {
  std::vector<const Formula*> conditions{&net.stop};
  widen(net, net.stop, 1);
  for (Family& family : net.families) {
    if (family.timing != Timing::immediate && family.timing != Timing::triggered) continue;
    widen(net, family.guard, family.rows);
    conditions.push_back(&family.guard);
  }
  for (const std::uint32_t id : derived_needed(net, conditions)) {
    Derived& derived = net.derived[id];
    widen(net, derived.body, derived.offsets ? derived.offsets->back() : derived.count);
  }
  std::vector<const Formula*> formulas;
  for (const Gap& gap : gaps_) formulas.push_back(&gap.formula);
  needs_ = derived_needed(net, formulas);
  std::erase_if(needs_, [&](std::uint32_t id) { return of_parameters(net.blocks[net.derived[id].block].uses); });
}

void Crossings::widen(Net& net, Formula& formula, std::uint32_t rows) {
  if (!(formula.uses() & uses::marking)) return;
  Graph g;
  const std::size_t known = gaps_.size();
  const NodeId root = g.substitute({g.add(formula)}, [&](NodeId id) -> std::optional<NodeId> {
    const Node node = g[id];
    if (!can_cross(net, g, node)) return std::nullopt;
    const Value a{&g, node.a}, b{&g, node.b}, gap = a - b;
    const Value overshoot{&g, add_overshoot(net, g, gap.id, node.uses & uses::row ? rows : 1)};
    const Value holds = either(a.apply(Op::equal, b), within(gap, overshoot));
    return node.op == Op::equal ? holds.id : holds.apply(Op::equal, a.like(0)).id;
  })[0];
  if (gaps_.size() > known) formula = g.extract(root);
}

NodeId Crossings::add_overshoot(Net& net, Graph& graph, NodeId gap, std::uint32_t rows) {
  const auto first = static_cast<std::uint32_t>(net.initial.size());
  const auto block = static_cast<std::uint32_t>(net.blocks.size());
  net.blocks.push_back({.kind = Block::Kind::local, .first = first, .size = 2 * rows, .uses = uses::marking});
  net.initial.resize(net.initial.size() + 2 * std::size_t{rows});
  gaps_.push_back({graph.extract(gap), rows, first, first + rows});
  if (rows == 1) return graph.load(block, first, uses::marking);
  const auto each_row = std::make_shared<std::vector<std::uint32_t>>(rows);
  std::iota(each_row->begin(), each_row->end(), 0);
  net.owned.push_back(each_row);
  return graph.load(block, first, uses::marking, each_row->data());
}

// The rule takes the gap when it was last seen, the gap now, and the overshoot.
template <class Rule>
void Crossings::update(State state, Rule next_overshoot) const {
  refresh(*net_, needs_, state);
  for (const Gap& gap : gaps_) {
    for (std::uint32_t row = 0; row < gap.rows; ++row) {
      const double now = evaluate(gap.formula, state, row), last = std::exchange(state[gap.last_gaps + row], now);
      state[gap.overshoots + row] = next_overshoot(last, now, state[gap.overshoots + row]);
    }
  }
}

void Crossings::begin_step(State state) const {
  update(state, [](double, double, double) { return 0.0; });
}

void Crossings::before_leap(State state) const {
  update(state, [](double, double, double overshoot) { return overshoot; });
}

// A second leap at one instant may carry the count further on, or back again.
void Crossings::after_leap(State state) const {
  update(state, [](double last, double now, double overshoot) {
    if (now == last) return overshoot;
    return (last * now < 0) != within(last, overshoot) ? now : 0;
  });
}

// While the gap is 0, the least overshoot records that it was met.
void Crossings::after_firing(State state) const {
  update(state, [](double last, double now, double overshoot) {
    if (now == last) return overshoot;
    if (now == 0) return std::numeric_limits<double>::min();
    return overshoot != 0 ? now : 0;
  });
}

}  // namespace clockrace
