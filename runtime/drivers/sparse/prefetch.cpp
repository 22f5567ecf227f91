// In a large network a firing follows a chain of six references, each a cache miss.
#include <clockrace/runtime/drivers/sparse/event_loop.hpp>
#include <clockrace/systems/samplers/trail.hpp>

namespace clockrace {
namespace {

constexpr std::uint32_t least_claims_worth_prefetching = 1 << 16;

// Adds the pools that these delays add to or take from.
void touch_moves(const SparseReplicate& r, const Trail& delays, Trail& pools) {
  const World& world = r.world;
  const auto for_each_move = [&](const auto& visit) {
    for (const std::uint32_t delay : delays) {
      const Instance instance = world.delay(DelayId(delay)).instance;
      for (const Move& move : world.plan_of(instance).moves) visit(move, instance.row);
    }
  };
  for_each_move([&](const Move& move, std::uint32_t row) {
    if (move.place.indices) touch(move.place.indices[row]);
  });
  for_each_move([&](const Move& move, std::uint32_t row) {
    const std::uint32_t slot = move.place[row];
    const BlockPlan& block = world.plan->blocks[move.place.block];
    touch(world.values[slot]);
    if (block.has_readers) touch(world.plan->readers.offsets[slot]);
    pools.add(r.pool_of(move.place.block, slot).index(),
              block.first_pool && !(block.anonymous && move.change[row] < 0));
  });
}

// Calls visit(delay) for the start of each cache line in a list, if that is not too long.
void for_each_line(IdRange<DelayId> delays, const auto& visit) {
  constexpr std::uint32_t most_delays = 16, delays_in_a_line = 4;
  const std::uint32_t count = std::min(delays.size(), most_delays);
  for (std::uint32_t k = 0; k < count; k += delays_in_a_line) visit(delays.first + k);
  if (count > 0) visit(delays.first + (count - 1));
}

void touch_pools(const SparseReplicate& r, const Trail& pools) {
  const World& world = r.world;
  const DelayPlan& plan = world.plan->delays;
  const Contacts& contacts = r.anonymous.contacts();
  for (const std::uint32_t index : pools) {
    const PoolId pool(index);
    touch(world.tokens.pools[pool], plan.first_delay[pool]);
    if (r.has_contacts) touch(plan.first_contact[pool], contacts.busy_until(pool));
  }
  for (const std::uint32_t index : pools) {
    const PoolId pool(index);
    const IdRange<DelayId> delays = plan.delays_of(pool);
    for_each_line(delays, [&](DelayId delay) { touch(plan.delays[delay], world.clocks.running[delay]); });
    if (r.has_contacts) for_each_line(plan.contacts_of(pool), [&](DelayId delay) { touch(plan.delays[delay]); });
    const TokenId token = world.tokens.pools[pool].oldest;
    if (token && delays.size() > 0) touch(world.clocks.owners[world.tokens[token].first_clock + (delays.size() - 1)]);
  }
  if (!r.has_contacts || plan.place_pools < least_claims_worth_prefetching) return;
  for (const std::uint32_t index : pools)
    for (const DelayId delay : plan.contacts_of(PoolId(index))) touch(contacts.claim_on(plan.delays[delay].other));
}

}  // namespace

void prefetch_firings(const SparseReplicate& r) {
  const World& world = r.world;
  const DelayClocks& clocks = world.clocks;
  for (const ClockQueue::Entry& entry : world.queue.at_hand()) {
    if (kind_of(entry) == Entrant::anonymous) touch(world.delay(DelayId(detail_of(entry))));
    if (kind_of(entry) != Entrant::clock) continue;
    touch(world.values[detail_of(entry)], clocks.columns.firing_time[entry.id], clocks.columns.law[entry.id],
          clocks.owners[ClockId(entry.id)]);
  }
  Trail delays, pools;
  Effect room;
  for (const ClockQueue::Entry& entry : world.queue.at_hand()) {
    if (kind_of(entry) == Entrant::anonymous) {
      const DelayId delay(detail_of(entry));
      const Effect& effect = anonymous_effect(*world.plan, delay, room);
      const bool is_open =
          !r.has_contacts || r.anonymous.contacts().claim_on(world.delay(delay).other) > world.values[slot::time];
      delays.add(delay.index(), !effect.possible);
      pools.add(effect.pool.index(), effect.pool && is_open);
      for (const std::uint32_t slot : effect.slots) touch(world.values[slot]);
    } else if (kind_of(entry) == Entrant::clock && world.values[detail_of(entry)] != 0) {
      const ClockId clock(entry.id);
      const DelayId delay = clocks.delay(clock);
      delays.add(delay.index());
      touch(world.delay(delay), clocks.running[delay], world.tokens[clocks.owners[clock].token]);
    }
  }
  touch_moves(r, delays, pools);
  touch_pools(r, pools);
}

}  // namespace clockrace
