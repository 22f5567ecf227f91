#include <clockrace/runtime/drivers/sparse/place_kinds.hpp>

#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/count_laws.hpp>

#include <algorithm>

namespace clockrace {
namespace {

bool gives(const Arc& arc) { return arc.change.numbers || arc.change.constant > 0; }

// Whether a place that is set up anew for each replicate gets at most one token, as with `1 - I[i]`.
bool gives_at_most_one(const Net& net, const Setup& setup) {
  Graph g;
  const auto range = [&](const Node& leaf) {
    if (leaf.op == Op::column) return Bounds{g.add_leaf(leaf), g.add_leaf(leaf)};
    for (const Step& step : setup.steps) {
      if (!step.count_law || step.target.base != leaf.b) continue;
      if (step.count_law->name == "bernoulli") return Bounds{g.constant(0), g.constant(1), true};
      if (step.count_law->name == "binomial" && step.law.values[0].is_constant())
        return Bounds{g.constant(0), g.add(step.law.values[0]), true};
    }
    const bool count = net.blocks[leaf.a].kind == Block::Kind::place;
    return Bounds{g.constant(count ? 0 : -infinity), g.constant(infinity), count};
  };
  const Formula most = g.extract(add_bounds(g, setup.steps.back().value, range).high);
  for (std::uint32_t row = 0; row < setup.rows; ++row)
    if (!(evaluate(most, {}, row) <= 1)) return false;
  return true;
}

std::vector<bool> starts_with_at_most_one(const Net& net) {
  std::vector<bool> single;
  for (const Block& block : net.blocks) {
    const auto first = net.initial.begin() + block.first;
    single.push_back(block.kind == Block::Kind::place && !block.settable &&
                     std::all_of(first, first + block.size, [](double count) { return count <= 1; }));
  }
  for (const Setup& setup : net.setups)
    if (const std::uint32_t b = setup.steps.back().target.block; single[b]) single[b] = gives_at_most_one(net, setup);
  return single;
}

// Strikes out the places to which some firing gives more than it takes from those that are left.
void keep_conserved(const Net& net, std::vector<bool>& kept) {
  constexpr int most_rounds = 32;
  for (int round = 0; round < most_rounds; ++round) {
    bool struck = false;
    for (const Family& family : net.families) {
      double gain = 0;
      for (const Arc& arc : family.arcs)
        if (kept[arc.place.block]) gain += arc.change.numbers ? infinity : arc.change.constant;
      struck |= gain > 0;
      for (const Arc& arc : family.arcs)
        if (gain > 0 && gives(arc)) kept[arc.place.block] = false;
    }
    if (!struck) return;
  }
  kept.assign(kept.size(), false);
}

}  // namespace

PlaceKinds::PlaceKinds(const Net& net)
    : assigned(assigned_blocks(net)), dwindles(starts_with_at_most_one(net)), personal(net.blocks.size()) {
  for (std::size_t b = 0; b < net.blocks.size(); ++b) dwindles[b] = dwindles[b] && !assigned[b];
  // A place that nothing needs may be a mere tally.
  for (const Family& family : net.families)
    for (const Arc& arc : family.arcs)
      if (!arc.need.is(0)) personal[arc.place.block] = dwindles[arc.place.block];
  for (const Family& family : net.families)
    for (const Arc& arc : family.arcs)
      if (gives(arc)) dwindles[arc.place.block] = false;
  keep_conserved(net, personal);
}

const Arc* actor_of(const Net& net, const Family& family) {
  const Arc *actor = nullptr, *target = nullptr;
  for (const Arc& arc : family.arcs) {
    if (arc.need.is(0)) continue;
    if (!arc.need.is(1) || (actor && target)) return nullptr;
    const Arc*& role = arc.change.is(0) && arc.place.indices && !actor ? actor : target;
    if (role) return nullptr;
    role = &arc;
  }
  return actor && target && family.rows > net.blocks[target->place.block].size ? actor : nullptr;
}

}  // namespace clockrace
