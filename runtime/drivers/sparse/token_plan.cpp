// The attributes, filters and matches of a net's tokens.
#include <clockrace/runtime/drivers/sparse/planning.hpp>

#include <clockrace/systems/firing/steps.hpp>

#include <set>

namespace clockrace {
namespace {

void plan_lists(const Net& net, SparsePlan& plan) {
  TokenPlan& tokens = plan.tokens;
  std::set<std::pair<std::uint32_t, std::uint32_t>> lists, matched;  // pools, with attributes and with rows
  for (std::uint32_t row = 0; row < tokens.rows.size(); ++row) {
    const TokenFilter& filter = net.token_filters[tokens.rows[row].filter];
    for (const TokenFilter::Match& match : filter.matches) {
      const std::uint32_t pool = plan.pool_at(net, match.place, tokens.rows[row].row).index();
      lists.emplace(pool, match.attribute);
      if (&match != filter.matches.data()) matched.emplace(pool, row);
    }
  }
  for (const auto& list : lists) tokens.lists.push_back(list.second);
  tokens.lists_of = Adjacency::of(plan.delays.place_pools, [&](const auto& add) {
    std::uint32_t number = 0;
    for (const auto& list : lists) add(list.first, number++);
  });
  tokens.matched_by = Adjacency::of(plan.delays.place_pools, [&](const auto& add) {
    for (const auto& entry : matched) add(entry.first, entry.second);
  });
}

}  // namespace

void plan_token_moves(const Net& net, const Family& family, FamilyPlan& own) {
  own.moves_tokens = !family.token_inputs.empty();
  for (const TokenInput& input : family.token_inputs) {
    if (input.arc == family.per) own.own_view = input.view;
    own.is_matched |= input.filter != none && !net.token_filters[input.filter].matches.empty();
  }
  for (const Move& move : own.moves) {
    const std::uint32_t kind = net.blocks[move.place.block].token_kind;
    if (kind == none) continue;
    own.moves_tokens = true;
    const bool gives = move.change.numbers || move.change.constant > 0;
    if (gives && std::ranges::count(own.given_kinds, kind) == 0) own.given_kinds.push_back(kind);
  }
  for_each_step(family.actions,
                [&](const Step& step) { own.moves_tokens |= net.blocks[step.target.block].token_kind != none; });
}

void plan_token_filters(const Net& net, SparsePlan& plan) {
  TokenPlan& tokens = plan.tokens;
  for (const TokenKind& kind : net.token_kinds)
    tokens.record_size = std::max(tokens.record_size, net.blocks[kind.view].size);
  for (std::uint32_t f = 0; f < net.token_filters.size(); ++f) {
    const TokenFilter& filter = net.token_filters[f];
    tokens.has_windows |= !filter.bound.empty();
    tokens.first_row.push_back(static_cast<std::uint32_t>(tokens.rows.size()));
    for (std::uint32_t row = 0; row < filter.rows; ++row)
      tokens.rows.push_back({f, row, plan.pool_at(net, filter.place, row)});
    plan.blocks[filter.place.block].is_filtered = true;
    for (const TokenFilter::Match& match : filter.matches) plan.blocks[match.place.block].is_filtered = true;
  }
  if (tokens.rows.empty()) return;
  tokens.rows_of = Adjacency::of(plan.delays.place_pools, [&](const auto& add) {
    for (std::uint32_t row = 0; row < tokens.rows.size(); ++row) add(tokens.rows[row].pool.index(), row);
  });
  tokens.readers = Adjacency::of(plan.slots, [&](const auto& add) {
    for (std::uint32_t row = 0; row < tokens.rows.size(); ++row)
      for_each_read(net.token_filters[tokens.rows[row].filter].weight, tokens.rows[row].row,
                    [&](std::uint32_t block, std::uint32_t slot) {
                      plan.blocks[block].has_readers = plan.blocks[block].is_weighed = true;
                      add(slot, row);
                    });
  });
  plan_lists(net, plan);
}

}  // namespace clockrace
