#include <clockrace/runtime/drivers/lanes/queue_eligibility.hpp>

#include <clockrace/runtime/drivers/lanes/queue_plan.hpp>
#include <clockrace/systems/firing/start.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <map>

namespace clockrace {
namespace {

// A queue runs the clocks of its oldest tokens, and each keeps the duration that it drew.
std::string_view obstacle_in_delay(const Net& net, const Family& family) {
  const Arc& owner = family.arcs[family.per];
  const LawFormula& law = family.law;
  const bool may_wait = !family.servers.empty() || family.needs_other_tokens();
  if (!owner.need.is(1) || !owner.change.is(-1)) return "keeps its clock's token, or needs several";
  if (may_wait && !net.blocks[owner.place.block].order.empty()) return "serves tokens in an `order`";
  if (!family.hazard_ratio.empty() || !family.age.empty() || family.memory.has_token_age)
    return "has `hazard_ratio`, `age` or `memory = \"continue\"`";
  if (!family.clock_guard.empty()) return "has a guard that reads its token";
  if (!family.views.empty()) return "has a score or a proposal";
  if ((law.uses & uses::changing) || law.form->carries_phase()) return "has a law that changes";
  if (!family.speed.empty() && law.form->can_tie()) return "has a `speed`, and a law with atoms";
  if (family.speed.uses() & uses::token) return "has a `speed` for each token";
  const bool is_fixed = law.form->name() == "fixed" && law.values.size() == 1;
  return (law.uses & uses::token) && !is_fixed ? "has a law for each token" : "";
}

// At most one token leaves or enters each queue, at most one of a kind goes on or is made, and none is read but those.
std::string_view obstacle_in_moves(const Net& net, const std::vector<bool>& queued, const Family& family,
                                   std::uint32_t row) {
  constexpr std::string_view several = "moves several tokens that are told apart",
                             reads = "reads a token that it leaves";
  std::vector<int> taken(net.token_kinds.size()), given(taken.size());
  for (const Arc& arc : family.arcs) {
    const double change = arc.change[row];
    const Block& place = net.blocks[arc.place.block];
    if (!queued[arc.place.block]) continue;
    if (change == 0 && place.token_kind != none && arc.need[row] > 0) return reads;
    if (change == 0) continue;
    if (std::abs(change) > 1) return several;
    if (family.timing == Timing::at) return "moves tokens that are told apart on schedule";
    if (change < 0 && family.take == Take::newest && !place.order.empty()) return "takes the last in an `order`";
    if (place.token_kind == none) continue;
    taken[place.token_kind] += change < 0;
    given[place.token_kind] += change > 0;
  }
  for (std::size_t kind = 0; kind < taken.size(); ++kind)
    if (taken[kind] > 1 || (taken[kind] == 0 && given[kind] > 1)) return several;
  for (const Wait& wait : family.waits) {
    const std::uint32_t slot = wait.place[row];
    const auto takes_it = [&](const Arc& arc) { return arc.place[row] == slot && arc.change[row] < 0; };
    if (std::ranges::none_of(family.arcs, takes_it)) return reads;
    if (std::ranges::count(family.waits, slot, [&](const Wait& x) { return x.place[row]; }) > 1) return several;
  }
  for (const TokenInput& input : family.token_inputs)
    if (family.arcs[input.arc].change[row] >= 0) return reads;
  return "";
}

bool starts_with_few_tokens(const Net& net) {
  Starter starter(net);
  for (const std::uint64_t scenario : {std::uint64_t{0}, std::uint64_t{net.layout.scenarios - 1}}) {
    try {
      starter.start(0, scenario * net.layout.replicates);
    } catch (const PathFailure&) {
      return false;  // the run reports it
    }
    double tokens = 0;
    for (const Block& block : net.blocks)
      for (std::uint32_t k = 0; block.kind == Block::Kind::place && k < block.size; ++k)
        tokens += starter.values()[block.first + k];
    if (tokens > QueuePlan::short_room) return false;
  }
  return true;
}

}  // namespace

std::vector<bool> queued_blocks(const Net& net) {
  std::vector<bool> queued;
  for (const Block& block : net.blocks) queued.push_back(block.kind == Block::Kind::place && block.token_kind != none);
  for (const Family& family : net.families) {
    if (family.per != none) queued[family.arcs[family.per].place.block] = true;
    for (const Wait& wait : family.waits) queued[wait.place.block] = true;
  }
  return queued;
}

// The sparse driver is the faster where every token only waits for the first of its own clocks.
bool wants_queues(const Net& net) {
  if (!net.shortcuts.has(Shortcut::lane_queues) || net.pauses) return false;
  const std::vector<bool> queued = queued_blocks(net);
  const auto tells_apart = [&](const Family& family) {
    if (!family.waits.empty()) return true;
    if (family.per != none)
      return family.needs_other_tokens() || !family.guard.empty() || !family.servers.empty() || !family.speed.empty();
    return std::ranges::any_of(family.arcs,
                               [&](const Arc& x) { return queued[x.place.block] && x.change.constant < 0; });
  };
  return !net.token_kinds.empty() || std::ranges::any_of(net.families, tells_apart);
}

std::string obstacle_to_queues(const Net& net) {
  constexpr std::size_t most_queues = 32;
  if (!net.token_filters.empty()) return "a guard, rate or `match` chooses among its tokens";
  const std::vector<bool> queued = queued_blocks(net), assigned = assigned_blocks(net);
  std::size_t queues = 0;
  for (std::size_t b = 0; b < net.blocks.size(); ++b) {
    if (queued[b] && assigned[b]) return "`do` assigns '" + net.blocks[b].name + "', whose tokens are told apart";
    queues += queued[b] ? net.blocks[b].size : 0;
  }
  if (queues > most_queues) return "it tells apart the tokens of many places";
  std::map<std::uint32_t, std::size_t> delays;  // by slot
  for (const Family& family : net.families) {
    std::string_view obstacle = family.per == none ? "" : obstacle_in_delay(net, family);
    if (family.is_hidden) obstacle = "has hidden stages";
    for (std::uint32_t row = 0; row < family.rows && obstacle.empty(); ++row) {
      obstacle = obstacle_in_moves(net, queued, family, row);
      if (family.per != none && ++delays[family.arcs[family.per].place[row]] > QueuePlan::most_delays)
        obstacle = "is one of many delays on its tokens";
    }
    if (!obstacle.empty()) return "'" + family.name + "' " + std::string(obstacle);
  }
  return starts_with_few_tokens(net) ? "" : "it starts with many tokens, and tells some apart";
}

}  // namespace clockrace
