#include <clockrace/runtime/drivers/sparse/delays.hpp>
#include <clockrace/systems/samplers/trail.hpp>

namespace clockrace {
namespace {

constexpr std::uint32_t least_claims_worth_prefetching = 1 << 16;

// Adds the pools that these delays add to or take from.
void touch_moves(const World& world, const Trail& delays, Trail& pools) {
  const SparsePlan& plan = *world.plan;
  const auto for_each_move = [&](const auto& visit) {
    for (const std::uint32_t delay : delays) {
      const Instance instance = plan.delays.delays[delay].instance;
      for (const Move& move : plan.families[instance.family].moves) visit(move, instance.row);
    }
  };
  for_each_move(
      [&](const Move& move, std::uint32_t row) { move.place.indices ? touch(move.place.indices[row]) : void(); });
  for_each_move([&](const Move& move, std::uint32_t row) {
    const std::uint32_t slot = move.place[row];
    const BlockPlan& block = plan.blocks[move.place.block];
    touch(world.values[slot]);
    if (block.has_readers) touch(plan.readers.offsets[slot]);
    pools.add(block.first_pool + slot - world.net->blocks[move.place.block].first,
              block.first_pool != none && !(block.anonymous && move.change[row] < 0));
  });
}

// Calls visit(delay) for the start of each cache line in a pool's list, if that is not too long.
void for_each_line(const LargeColumn<std::uint32_t>& firsts, std::uint32_t pool, const auto& visit) {
  constexpr std::uint32_t most_delays = 16, delays_in_a_line = 4;
  const std::uint32_t first = firsts[pool], end = std::min(firsts[pool + 1], first + most_delays);
  for (std::uint32_t delay = first; delay < end; delay += delays_in_a_line) visit(delay);
  if (first < end) visit(end - 1);
}

}  // namespace

// In a large network a firing follows a chain of six references, each a cache miss. Following the chains of all the
// firings at hand one link at a time lets their misses overlap.
void Delays::prefetch(const World& world) const {
  const DelayPlan& plan = world.plan->delays;
  const bool has_contacts = plan.contact_families > 0;
  for (const ClockQueue::Entry& entry : world.queue.at_hand()) {
    if (kind_of(entry) == Entrant::clock)
      touch(world.values[detail_of(entry)], clocks_.firing_time[entry.id], clocks_.law[entry.id], owners_[entry.id]);
    if (kind_of(entry) == Entrant::anonymous) touch(plan.delays[detail_of(entry)]);
  }
  Trail delays, pools;
  Effect room;
  for (const ClockQueue::Entry& entry : world.queue.at_hand()) {
    if (kind_of(entry) == Entrant::anonymous) {
      const DelayPlan::Delay& delay = plan.delays[detail_of(entry)];
      const Effect& effect = anonymous_effect(*world.plan, detail_of(entry), room);
      delays.add(detail_of(entry), !effect.possible);
      pools.add(effect.pool,
                effect.pool != none && (!has_contacts || contacts_.claim_on(delay.other) > world.values[slot::time]));
      for (const std::uint32_t slot : effect.slots) touch(world.values[slot]);
    } else if (kind_of(entry) == Entrant::clock && world.values[detail_of(entry)] != 0) {
      delays.add(delay_of(entry.id));
      touch(plan.delays[delay_of(entry.id)], runs_[delay_of(entry.id)], tokens_[token_of(entry.id)]);
    }
  }
  touch_moves(world, delays, pools);
  for (const std::uint32_t pool : pools) {
    touch(pools_[pool], plan.first_delay[pool]);
    if (has_contacts) touch(plan.first_contact[pool], contacts_.busy_until(pool));
  }
  for (const std::uint32_t pool : pools) {
    for_each_line(plan.first_delay, pool, [&](std::uint32_t delay) { touch(plan.delays[delay], runs_[delay]); });
    if (has_contacts) for_each_line(plan.first_contact, pool, [&](std::uint32_t delay) { touch(plan.delays[delay]); });
    const std::uint32_t token = pools_[pool].oldest, clocks = plan.first_delay[pool + 1] - plan.first_delay[pool];
    if (token != none && clocks > 0) touch(owners_[tokens_[token].first_clock + clocks - 1]);
  }
  if (!has_contacts || plan.place_pools < least_claims_worth_prefetching) return;
  for (const std::uint32_t pool : pools)
    for (std::uint32_t delay = plan.first_contact[pool]; delay < plan.first_contact[pool + 1]; ++delay)
      touch(contacts_.claim_on(plan.delays[delay].other));
}

}  // namespace clockrace
