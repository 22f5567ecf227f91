#include <clockrace/systems/clocks/tokens.hpp>

#include <fmt/format.h>

namespace clockrace {

void clear_tokens(World& world) {
  const DelayPlan& plan = world.plan->delays;
  TokenColumns& all = world.tokens;
  DelayClocks& clocks = world.clocks;
  if (all.free.empty()) {
    all.pools.resize(plan.pools());
    all.bags.resize(plan.pools_with_bags);
    clocks.running.resize(plan.first_delay.back().index());
    // Room for a token in every pool costs nothing until it is used, and spares a large network the copies of growing.
    clocks.columns.reserve(clocks.running.size());
    clocks.owners.reserve(clocks.running.size());
  }
  for (const PoolId pool : all.used_pools) {
    if (all.pools[pool].oldest)
      for (const DelayId delay : plan.delays_of(pool)) clocks.running[delay] = {};
    if (pool.index() < all.bags.size()) all.bags[pool].clear();
    all.pools[pool] = {};
  }
  all.used_pools.clear();
  all.tokens.clear();
  all.free.assign(plan.most_clocks + 1, {});
  all.clocks = 0;
}

TokenId make_token(World& world, std::uint32_t clocks) {
  TokenColumns& all = world.tokens;
  if (all.tokens.size() + all.clocks + clocks > most_tokens_and_clocks)
    throw PathFailure(Status::bad_count,
                      fmt::format("the places with delays hold over {} tokens and clocks", most_tokens_and_clocks));
  const TokenId token(all.tokens.size());
  const ClockId first(all.clocks);
  all.tokens.push_back({.first_clock = first});
  all.clocks += clocks;
  auto& [columns, owners, running] = world.clocks;
  if (all.clocks > owners.size()) {
    const std::size_t room = std::clamp<std::size_t>(owners.capacity(), all.clocks, all.clocks + 4096);
    if (world.plan->delays.keeps_ages) columns.resize(room);
    columns.law.resize(room);
    columns.firing_time.resize(room);
    owners.resize(room);
  }
  std::fill_n(owners.begin() + first.index(), clocks, DelayClocks::Owner{token});
  return token;
}

void move_newest_before(World& world, PoolId pool_id, TokenId next) {
  TokenColumns& all = world.tokens;
  TokenPool& pool = all.pools[pool_id];
  const TokenId token = pool.newest, previous = all[next].older;
  pool.newest = all[token].older;
  all[pool.newest].newer = {};
  all[token].older = previous;
  all[token].newer = next;
  all[next].older = token;
  (previous ? all[previous].newer : pool.oldest) = token;
}

PoolPlace place_of(const World& world, PoolId pool) {
  for (std::uint32_t block = 0;; ++block) {
    const PoolId first = world.plan->blocks[block].first_pool;
    if (first && pool - first < world.net->blocks[block].size)
      return {block, world.net->blocks[block].first + (pool - first)};
  }
}

TokenId choose_token(World& world, PoolId id, Instance taker) {
  const TokenPool& pool = world.tokens.pools[id];
  const Take take = world.family_of(taker).take;
  if (take == Take::newest) return pool.newest;
  if (take == Take::oldest || pool.oldest == pool.newest) return pool.oldest;
  const std::vector<TokenId>& bag = world.tokens.bags[id];
  return bag[static_cast<std::size_t>(world.uniform_for(taker) * static_cast<double>(bag.size()))];
}

}  // namespace clockrace
