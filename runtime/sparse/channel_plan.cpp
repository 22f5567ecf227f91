#include <clockrace/runtime/sparse/sparse_plan.hpp>

#include <clockrace/systems/samplers/bound_tree.hpp>

#include <cmath>

namespace clockrace {
namespace {

template <class Visit>
void for_each_channel(const Net& net, const Visit& visit) {
  for (std::uint32_t f = 0; f < net.families.size(); ++f)
    for (std::uint32_t row = 0; net.families[f].timing == Timing::hazard && row < net.families[f].rows; ++row)
      visit(Instance{f, row});
}

// The edges of a network: many rows in which one input acts on another. This is the one that acts, or null.
const Arc* actor_of(const Net& net, const Family& family, const FamilyPlan& own) {
  if (!family.mass_action || own.inputs.size() != 2 || !own.inputs[0].need.is(1) || !own.inputs[1].need.is(1))
    return nullptr;
  for (const std::size_t k : {0, 1}) {
    const Arc &actor = own.inputs[k], &target = own.inputs[1 - k];
    if (actor.change.is(0) && actor.place.indices && family.rows > net.blocks[target.place.block].size) return &actor;
  }
  return nullptr;
}

void plan_brackets(const Net& net, const SparsePlan& plan, ChannelPlan& channels) {
  channels.varies.resize(plan.slots);
  if (plan.method != Method::rssa) return;
  const auto set = [&](const Block& block, ChannelPlan::Bracket bracket) {
    std::fill_n(channels.varies.begin() + block.first, block.size, bracket);
  };
  for (const Block& block : net.blocks) {
    if (!(block.uses & uses::marking)) continue;
    const bool whole = block.kind != Block::Kind::derived || net.derived[block.derived[0]].total_of != none;
    set(block, whole ? ChannelPlan::count : ChannelPlan::real);
  }
  for (std::size_t f = 0; f < net.families.size(); ++f)
    if (const Arc* actor = actor_of(net, net.families[f], plan.families[f]))
      set(net.blocks[plan.families[f].inputs[actor == plan.families[f].inputs.data() ? 1 : 0].place.block],
          ChannelPlan::target);
}

// A channel's owner is the input that the fewest channels share: the common ones change too little to leave their
// brackets. That of an edge is its actor.
void plan_groups(const Net& net, const SparsePlan& plan, ChannelPlan& channels) {
  std::vector<std::uint32_t> degree(plan.slots), owners;
  std::vector<Instance> unsorted;
  for_each_channel(net, [&](Instance x) {
    for (const Arc& arc : plan.families[x.family].inputs) ++degree[arc.place[x.row]];
  });
  degree[plan.one] = none;
  for_each_channel(net, [&](Instance x) {
    std::uint32_t owner = plan.one;
    if (net.families[x.family].mass_action && !plan.clock_for_each_channel())
      for (const Arc& arc : plan.families[x.family].inputs)
        if (arc.need[x.row] == 1 && degree[arc.place[x.row]] < degree[owner]) owner = arc.place[x.row];
    if (const Arc* actor = actor_of(net, net.families[x.family], plan.families[x.family]); actor && owner != plan.one)
      owner = actor->place[x.row];
    owners.push_back(owner);
    unsorted.push_back(x);
  });
  const Adjacency owned = Adjacency::of(plan.slots, [&](const auto& add) {
    for (std::uint32_t c = 0; c < owners.size(); ++c) add(owners[c], c);
  });
  for (std::uint32_t owner = 0; owner < plan.slots; ++owner) {
    const std::size_t size = plan.clock_for_each_channel() ? 1 : WeightGroups::largest;
    for (std::size_t k = 0; k < owned[owner].size(); ++k) {
      const auto c = static_cast<std::uint32_t>(channels.instances.size());
      if (k % size == 0) {
        channels.owners.push_back(owner);
        channels.first_of_group.push_back(c);
      }
      channels.group_of.push_back(static_cast<std::uint32_t>(channels.owners.size() - 1));
      if (plan.families[channels.instances.emplace_back(unsorted[owned[owner][k]]).family].timed)
        channels.timed.push_back(c);
    }
  }
  channels.first_of_group.push_back(static_cast<std::uint32_t>(channels.instances.size()));
}

ChannelPlan::Shortcut shortcut_of(const Net& net, const SparsePlan& plan, Instance x, std::uint32_t owner) {
  const Family& family = net.families[x.family];
  const FamilyPlan& own = plan.families[x.family];
  ChannelPlan::Shortcut shortcut{plan.one, plan.one};
  std::vector<std::uint32_t> factors;
  for (const Arc& arc : own.inputs)
    factors.insert(factors.end(), static_cast<std::size_t>(std::min(3.0, arc.need[x.row])), arc.place[x.row]);
  if (family.mass_action && factors.size() <= 2) {
    shortcut.mass_action = true;
    shortcut.exact = !((family.rate.uses() | family.guard.uses()) & (uses::time | uses::marking));
    shortcut.less = factors.size() == 2 && factors[0] == factors[1];
    factors.resize(2, plan.one);
    if (factors[1] == owner) std::swap(factors[0], factors[1]);
    shortcut.a = factors[0];
    shortcut.b = factors[1];
    shortcut.steady =
        shortcut.a == owner && shortcut.less == 0 && !((family.rate.uses() | family.guard.uses()) & uses::changing);
  }
  shortcut.effect = effect_of(net, plan, x);
  return shortcut;
}

}  // namespace

ChannelPlan plan_channels(const Net& net, SparsePlan& plan) {
  ChannelPlan channels;
  std::size_t count = 0;
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    if (net.families[f].timing != Timing::hazard) continue;
    plan_bounds(net, net.families[f], plan, plan.families[f]);
    count += net.families[f].rows;
  }
  if (count == 0) return channels;
  plan_groups(net, plan, channels);
  plan_brackets(net, plan, channels);
  const auto owner_of = [&](std::uint32_t c) { return channels.owners[channels.group_of[c]]; };
  channels.readers = Adjacency::of(plan.slots, [&](const auto& add) {
    for (std::uint32_t c = 0; c < count; ++c) {
      const Instance x = channels.instances[c];
      for (const Arc& arc : plan.families[x.family].inputs)
        if (arc.place[x.row] != owner_of(c)) add(arc.place[x.row], c);
      for (const Formula* formula : {&net.families[x.family].guard, &net.families[x.family].rate})
        for_each_read(*formula, x.row, [&](std::uint32_t, std::uint32_t slot) { add(slot, c); });
    }
    for (std::uint32_t g = 0; g < channels.owners.size(); ++g)
      add(channels.owners[g], static_cast<std::uint32_t>(count) + g);
  });
  for (std::uint32_t c = 0; c < count && count <= most_effects; ++c)
    channels.shortcuts.push_back(shortcut_of(net, plan, channels.instances[c], owner_of(c)));
  return channels;
}

}  // namespace clockrace
