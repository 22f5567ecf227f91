#include <clockrace/runtime/sparse/delays.hpp>

namespace clockrace {

// In a large network a firing follows a chain of six references, each a cache miss. Following the chains of all the
// firings at hand one link at a time lets their misses overlap.
void Delays::prefetch(const World& world) const {
  const SparsePlan& plan = *world.plan;
  const DelayPlan& delays = plan.delays;
  std::array<std::uint32_t, 64> clocks{}, pools{};
  std::size_t count = 0, pool_count = 0;
  const auto touch = [](const auto&... parts) { (__builtin_prefetch(&parts), ...); };
  for (const ClockQueue::Entry& entry : world.queue.at_hand())
    if (kind_of(entry) == Entrant::clock)
      touch(world.values[detail_of(entry)], clocks_.firing_time[entry.id], clocks_.law[entry.id], owners_[entry.id]);
  for (const ClockQueue::Entry& entry : world.queue.at_hand()) {
    if (kind_of(entry) != Entrant::clock || world.values[detail_of(entry)] == 0 || count == clocks.size()) continue;
    clocks[count++] = entry.id;
    touch(delays.delays[delay_of(entry.id)], runs_[delay_of(entry.id)], tokens_[token_of(entry.id)]);
  }
  const auto for_each_move = [&](const auto& visit) {
    for (std::size_t k = 0; k < count; ++k) {
      const Instance instance = delays.delays[delay_of(clocks[k])].instance;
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
    if (block.first_pool == none || pool_count == pools.size()) return;
    const std::uint32_t pool = pools[pool_count++] =
        block.first_pool + slot - world.net->blocks[move.place.block].first;
    touch(pools_[pool], delays.first_delay[pool]);
  });
  constexpr std::uint32_t most_delays = 16, delays_in_a_line = 4;
  for (std::size_t k = 0; k < pool_count; ++k) {
    const std::uint32_t first = delays.first_delay[pools[k]],
                        end = std::min(delays.first_delay[pools[k] + 1], first + most_delays);
    for (std::uint32_t delay = first; delay < end; delay += delays_in_a_line) touch(delays.delays[delay], runs_[delay]);
    if (first < end) touch(delays.delays[end - 1], runs_[end - 1]);
    if (const std::uint32_t token = pools_[pools[k]].oldest; token != none && first < end)
      touch(owners_[tokens_[token].first_clock + end - first - 1]);
  }
}

}  // namespace clockrace
