// Putting tokens in their pools, and taking them out.
#pragma once

#include <clockrace/systems/firing/world.hpp>

namespace clockrace {

// Leaves no tokens, at a cost in proportion to those there were.
void clear_tokens(World& world);

// The number of a pool's next token, whether or not that is an entity.
[[gnu::always_inline]] inline std::uint32_t number_arrival(TokenColumns& tokens, PoolId pool) {
  if (tokens.pools[pool].arrived == 0) tokens.used_pools.push_back(pool);
  return tokens.pools[pool].arrived++;
}

// One that was never used, with idle clocks. Throws PathFailure if there are too many.
TokenId make_token(World& world, std::uint32_t clocks);

// It is the pool's newest.
inline TokenId place_token(World& world, PoolId pool_id) {
  TokenColumns& all = world.tokens;
  const std::uint32_t clocks = world.plan->delays.delays_of(pool_id).size();
  TokenId id = all.free[clocks];
  if (id) {
    all.free[clocks] = all[id].older;
  } else {
    id = make_token(world, clocks);
  }
  TokenPool& pool = all.pools[pool_id];
  all[id] = {pool.newest, {}, all[id].first_clock, pool_id, world.now(), infinity, 0, number_arrival(all, pool_id)};
  (pool.newest ? all[pool.newest].newer : pool.oldest) = id;
  pool.newest = id;
  if (pool_id.index() < all.bags.size()) {
    all[id].bag_position = static_cast<std::uint32_t>(all.bags[pool_id].size());
    all.bags[pool_id].push_back(id);
  }
  return id;
}

// Its clocks must be left idle.
inline void take_token(World& world, TokenId id) {
  TokenColumns& all = world.tokens;
  PlacedToken& token = all[id];
  assert(token.pool);
  TokenPool& pool = all.pools[token.pool];
  (token.older ? all[token.older].newer : pool.oldest) = token.newer;
  (token.newer ? all[token.newer].older : pool.newest) = token.older;
  if (token.pool.index() < all.bags.size()) {
    std::vector<TokenId>& bag = all.bags[token.pool];
    all[bag.back()].bag_position = token.bag_position;
    bag[token.bag_position] = bag.back();
    bag.pop_back();
  }
  token.older = std::exchange(all.free[world.plan->delays.delays_of(token.pool).size()], id);
  token.pool = {};
}

// For a place with an `order`.
void move_newest_before(World& world, PoolId pool, TokenId next);

// Where the tokens of a pool are counted. It must not be a lasting one.
struct PoolPlace {
  std::uint32_t block, slot;
};
PoolPlace place_of(const World& world, PoolId pool);

// The one that the instance's `take` picks.
TokenId choose_token(World& world, PoolId pool, Instance taker);

}  // namespace clockrace
