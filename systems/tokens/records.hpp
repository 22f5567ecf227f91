// The attributes of tokens, and how formulas come to see them.
#pragma once

#include <clockrace/systems/firing/world.hpp>

#include <set>

namespace clockrace {

// A token's record lies as a view does, but for its first number: that is its `order` in its place.
constexpr std::uint32_t order_in_record = view_slot::arrival;

inline double* record_of(World& world, TokenId token) {
  return &world.tokens.records[std::size_t{token.index()} * world.plan->tokens.record_size];
}

inline void show_token(World& world, TokenId token, std::uint32_t view_block) {
  const Block& block = world.net->blocks[view_block];
  double* view = &world.values[block.first];
  for (std::uint32_t k = view_slot::id; k < block.size; ++k) view[k] = record_of(world, token)[k];
  view[view_slot::arrival] = world.tokens[token].since;
}

// The order of a pool's tokens: lowest first, and then oldest.
struct TokenKey {
  double group = 0;  // a matched attribute, which goes before all else
  double order = 0;
  std::uint32_t number = 0;
  TokenId token;

  bool operator<(const TokenKey& other) const {
    return std::tie(group, order, number) < std::tie(other.group, other.order, other.number);
  }
};

using TokenSet = std::set<TokenKey>;

// The token must have a record.
inline TokenKey key_of(World& world, TokenId token, double group = 0) {
  return {group, record_of(world, token)[order_in_record], world.tokens[token].number, token};
}

}  // namespace clockrace
