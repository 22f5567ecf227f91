#include <clockrace/runtime/drivers/sparse/token_moves.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/drivers/sparse/replicate.hpp>
#include <clockrace/systems/clocks/tokens.hpp>
#include <clockrace/systems/tokens/making.hpp>

namespace clockrace {

void TokenMoves::reset() {
  const World& world = r_.world;
  filters.reset(world);
  chosen_.clear();
  orders_.clear();
  const auto has_order = [](const Block& block) { return !block.order.empty(); };
  if (std::ranges::any_of(world.net->blocks, has_order)) orders_.resize(world.plan->delays.place_pools);
  lone_record_.resize(world.plan->tokens.record_size);
}

bool TokenMoves::choose(Instance instance, TokenId own) {
  World& world = r_.world;
  const Family& family = world.family_of(instance);
  const TokenFilter* match = nullptr;
  TokenId first_matched;
  std::size_t matched = 0;
  chosen_.clear();
  carried_.clear();
  for (const TokenInput& input : family.token_inputs) {
    const Arc& arc = family.arcs[input.arc];
    TokenId& token = chosen_.emplace_back();
    if (arc.need[instance.row] == 0) continue;
    if (input.arc == family.per) {
      token = own;
    } else if (input.filter != none) {
      token = filters.choose(world, input, instance);
      if (!token) {
        chosen_.clear();  // or the next firing would take those of the earlier inputs
        return false;
      }
    } else if (match && world.net->blocks[arc.place.block].token_kind != none) {
      token = filters.choose_match(world, *match, ++matched, first_matched, instance);
    } else {
      token = choose_token(world, world.pool_at(arc.place, instance.row), instance);
    }
    if (input.filter != none && !world.net->token_filters[input.filter].matches.empty()) {
      match = &world.net->token_filters[input.filter];
      first_matched = token;
    }
    show_token(world, token, input.view);
  }
  return true;
}

TokenId TokenMoves::chosen_in(PoolId pool) const {
  for (const TokenId token : chosen_)
    if (token && r_.world.tokens[token].pool == pool) return token;
  return {};
}

double* TokenMoves::record(std::size_t carried) { return &records_[carried * lone_record_.size()]; }

double* TokenMoves::carry(std::uint32_t kind, TokenId token) {
  carried_.push_back({kind, token, token ? r_.world.tokens[token].pool : PoolId{}});
  records_.resize(std::max(records_.size(), carried_.size() * lone_record_.size()));
  return record(carried_.size() - 1);
}

void TokenMoves::take(std::uint32_t block, TokenId token) {
  World& world = r_.world;
  const Block& place = world.net->blocks[block];
  if (world.plan->blocks[block].is_filtered) filters.leave(world, token);
  if (place.token_kind == none) return;
  if (!place.order.empty()) orders_[world.tokens[token].pool].erase(key_of(world, token));
  std::copy_n(record_of(world, token), lone_record_.size(), carry(place.token_kind, token));
}

void TokenMoves::make(std::uint32_t kind) { make_token(*r_.world.net, kind, r_.world.state(), r_.world.variates, r_); }

void TokenMoves::read_view(std::uint32_t view_block, double* record) const {
  const Block& block = r_.world.net->blocks[view_block];
  check_attributes(*r_.world.net, block, r_.world.state());
  for (std::uint32_t k = view_slot::id; k < block.size; ++k) record[k] = r_.world.values[block.first + k];
}

void TokenMoves::make_outputs(Instance instance) {
  const World& world = r_.world;
  const std::size_t taken = carried_.size();
  for (const Move& move : world.plan_of(instance).moves) {
    const std::uint32_t kind = world.net->blocks[move.place.block].token_kind;
    const double gain = move.change[instance.row];
    if (kind == none || gain <= 0 || std::ranges::count(std::span(carried_).first(taken), kind, &Carried::kind))
      continue;
    r_.require_room(move.place.block, gain);
    for (auto left = static_cast<std::size_t>(gain); left > 0; --left) {
      poll_interrupt(left);
      make(kind);
      read_view(world.net->token_kinds[kind].view, carry(kind, {}));
    }
  }
}

// A token that stays keeps its place in the order.
void TokenMoves::keep_assigned(const TokenInput& input, TokenId token) {
  World& world = r_.world;
  if (const auto found = std::ranges::find(carried_, token, &Carried::token); found != carried_.end())
    return read_view(input.view, record(static_cast<std::size_t>(found - carried_.begin())));
  const bool is_filtered = !world.plan->tokens.rows.empty();
  if (is_filtered) filters.unlist(world, token);
  read_view(input.view, record_of(world, token));
  if (is_filtered) filters.enter(world, token);
  r_.clocks.note_attributes(world, token);
}

// Several tokens go on one by one, unless they are matched. One goes on to every output.
void TokenMoves::deliver(Instance instance) {
  World& world = r_.world;
  const Family& family = world.family_of(instance);
  const FamilyPlan& plan = world.plan_of(instance);
  for (std::size_t k = 0; k < chosen_.size(); ++k)
    if (family.token_inputs[k].is_assigned && chosen_[k]) keep_assigned(family.token_inputs[k], chosen_[k]);
  chosen_.clear();
  for (const std::uint32_t kind : plan.given_kinds) {
    const auto next_from = [&](std::size_t k) {
      while (k < carried_.size() && carried_[k].kind != kind) ++k;
      return k;
    };
    std::size_t next = next_from(0);
    if (next == carried_.size()) continue;
    const bool is_lone = plan.is_matched ? bool(carried_[next].token) : next_from(next + 1) == carried_.size();
    if (!carried_[next].token && next_from(next + 1) == carried_.size())
      read_view(world.net->token_kinds[kind].view, record(next));
    for (const Move& move : plan.moves) {
      if (world.net->blocks[move.place.block].token_kind != kind) continue;
      r_.require_room(move.place.block, move.change[instance.row]);
      for (auto left = static_cast<std::int64_t>(move.change[instance.row]); left > 0; --left) {
        if (r_.log) log_output(instance, move.place[instance.row], record(next));
        put(move.place.block, move.place[instance.row], record(next));
        if (!is_lone) next = next_from(next + 1);
        if (left > 1) r_.clocks.drop_repeated_requests(world);
      }
    }
  }
}

void TokenMoves::log_taken(std::uint32_t column, PoolId pool) {
  const auto first = std::ranges::find(carried_, pool, &Carried::source);
  if (first != carried_.end())
    r_.log->add_id(column, record(static_cast<std::size_t>(first - carried_.begin()))[view_slot::id]);
}

void TokenMoves::log_inputs(Instance instance) {
  const World& world = r_.world;
  const Family& family = world.family_of(instance);
  for (std::size_t k = 0; k < chosen_.size(); ++k) {
    const TokenInput& input = family.token_inputs[k];
    if (const std::uint32_t column = family.arcs[input.arc].ids.input; column != none && chosen_[k])
      r_.log->add_id(column, world.values[world.net->blocks[input.view].first + view_slot::id]);
  }
  for (const Arc& arc : family.arcs)
    if (arc.ids.input != none && arc.change[instance.row] < 0)
      log_taken(arc.ids.input, world.pool_at(arc.place, instance.row));
}

void TokenMoves::log_output(Instance instance, std::uint32_t slot, const double* record) {
  for (const Arc& arc : r_.world.family_of(instance).arcs)
    if (arc.place[instance.row] == slot && arc.change[instance.row] > 0)
      r_.log->add_id(arc.ids.output, record[view_slot::id]);
}

void TokenMoves::add_new(std::uint32_t block, std::uint32_t slot) {
  const std::uint32_t kind = r_.world.net->blocks[block].token_kind;
  make(kind);
  read_view(r_.world.net->token_kinds[kind].view, lone_record_.data());
  put(block, slot, lone_record_.data());
}

void TokenMoves::put(std::uint32_t block, std::uint32_t slot, double* record) {
  World& world = r_.world;
  const Block& own = world.net->blocks[block];
  record[order_in_record] = 0;
  if (!own.order.empty()) {
    const Block& view = world.net->blocks[world.net->token_kinds[own.token_kind].view];
    std::copy_n(record, view.size, &world.values[view.first]);
    r_.settle_derived();
    record[order_in_record] = order_in(own, slot, world.state());
  }
  place(block, slot, record);
}

void TokenMoves::place(std::uint32_t block, std::uint32_t slot, const double* record) {
  World& world = r_.world;
  const PoolId pool = r_.pool_of(block, slot);
  const TokenId token = r_.clocks.add_token(world, pool);
  const std::size_t size = lone_record_.size(), end = (std::size_t{token.index()} + 1) * size;
  if (world.tokens.records.size() < end) world.tokens.records.resize(2 * end);
  std::copy_n(record, size, record_of(world, token));
  if (!world.net->blocks[block].order.empty()) {
    TokenSet& order = orders_[pool];
    const auto next = std::next(order.insert(order.end(), key_of(world, token)));
    if (next != order.end()) move_newest_before(world, pool, next->token);
  }
  if (world.plan->blocks[block].is_filtered) filters.enter(world, token);
}

void TokenMoves::save(ReplicateState& saved) {
  World& world = r_.world;
  for (const PoolId pool : world.tokens.used_pools) {
    const TokenId oldest = world.tokens.pools[pool].oldest;
    if (!oldest || pool.index() >= world.plan->delays.place_pools) continue;
    const auto [block, slot] = place_of(world, pool);
    if (world.net->blocks[block].token_kind == none) continue;
    std::vector<double>& records = saved.records[slot];
    for (TokenId token = oldest; token; token = world.tokens[token].newer)
      records.insert(records.end(), record_of(world, token), record_of(world, token) + lone_record_.size());
  }
}

void TokenMoves::restore(std::uint32_t block, std::uint32_t slot, const std::vector<double>& records) {
  for (std::size_t first = 0; first < records.size(); first += lone_record_.size()) {
    place(block, slot, &records[first]);
    r_.clocks.drop_repeated_requests(r_.world);
  }
}

}  // namespace clockrace
