#include <clockrace/systems/samplers/channels.hpp>
#include <clockrace/systems/samplers/trail.hpp>

namespace clockrace {

// Follows the references of a whole batch one link at a time, so that their cache misses overlap. In a very large net
// that includes all that the firings will update.
void Channels::prefetch(const World& world, std::span<const SumTree::Found> batch) const {
  constexpr std::size_t very_many = 1 << 17;
  if (!world.net->shortcuts.has(Shortcut::prefetching)) return;
  const SparsePlan& plan = *world.plan;
  const ChannelPlan& channels = plan.channels;
  for (const SumTree::Found& candidate : batch) {
    const ChannelPlan::Product& product = channels.products[candidate.index];
    touch(world.values[product.a], world.values[product.b], rates_[candidate.index]);
    if (!channels.effects.empty()) touch(channels.effects[candidate.index]);
  }
  if (channels.instances.size() < very_many) return;
  Trail slots, groups;
  Effect room;
  for (const SumTree::Found& candidate : batch) {
    const bool likely = world.values[channels.products[candidate.index].b] > 0;
    for (const std::uint32_t slot : channel_effect(plan, candidate.index, room).slots) {
      touch(world.values[slot], world.values[plan.slots + slot], world.values[2 * plan.slots + slot]);
      touch(channels.readers.offsets[slot], channels.varies[slot]);
      slots.add(slot, likely && slot < plan.one);
    }
  }
  const auto count = static_cast<std::uint32_t>(channels.instances.size());
  for (const std::uint32_t slot : slots) {
    const std::span<const std::uint32_t> readers = channels.readers[slot];
    if (!readers.empty()) groups.add(readers.back() - count, readers.back() >= count);
  }
  for (const std::uint32_t group : groups) {
    touch(flags_[group], channels.owners[group], channels.first_of_group[group]);
    candidates_.prefetch(group);
  }
}

}  // namespace clockrace
