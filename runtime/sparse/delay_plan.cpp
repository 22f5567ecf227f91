#include <clockrace/runtime/sparse/sparse_plan.hpp>

#include <clockrace/systems/laws/law_form.hpp>
#include <clockrace/systems/steps.hpp>

#include <algorithm>
#include <utility>

namespace clockrace {
namespace {

// Whether running clocks are ever drawn again, given their ages.
bool redraws(const Net& net, const SparsePlan& plan) {
  return plan.method == Method::first_reaction || !net.splitting.levels.empty() || net.follows_log;
}

// The places that start with at most one token, and never gain any.
std::vector<bool> dwindling_blocks(const Net& net) {
  std::vector<bool> dwindles = predictable_blocks(net);
  for (const Family& family : net.families)
    for (const Arc& arc : family.arcs)
      if (arc.change.numbers || arc.change.constant > 0) dwindles[arc.place.block] = false;
  for (std::size_t b = 0; b < net.blocks.size(); ++b) {
    const auto first = net.initial.begin() + net.blocks[b].first;
    if (std::any_of(first, first + net.blocks[b].size, [](double count) { return count > 1; })) dwindles[b] = false;
  }
  return dwindles;
}

void classify(const Net& net, const Family& family, const std::vector<bool>& dwindles, bool redraws, FamilyPlan& own,
              DelayPlan& delays) {
  constexpr std::size_t most_supplies = 256;
  const LawForm& form = *family.law.form;
  const bool paced = !family.speed.empty() || !family.hazard_ratio.empty(), by_row = family.law.uses & uses::row;
  own.retunes = (family.law.uses | family.speed.uses() | family.hazard_ratio.uses() | family.priority.uses() |
                 family.weight.uses()) &
                uses::changing;
  // The gaps of an arrival process can be drawn ahead if every one of them runs to its end, unseen.
  const bool steady_phase =
      family.per == none && family.guard.empty() && family.servers.empty() && !family.reads_mark && !redraws;
  const bool drawn_ahead = !form.can_tie() && (!form.carries_phase() || steady_phase) &&
                           family.memory == Memory::restart && family.age.empty() && !net.common_random &&
                           (!(by_row || form.carries_phase()) || family.rows <= most_supplies);
  own.plain = drawn_ahead && !paced && !own.retunes;
  if (drawn_ahead && !redraws && (family.speed.uses() & uses::changing) && !(family.law.uses & uses::changing) &&
      family.hazard_ratio.empty() && !form.carries_phase())
    own.first_dial = std::exchange(delays.dials, delays.dials + family.rows);
  delays.keeps_ages |= redraws || !own.plain;
  if (own.plain || own.first_dial != none) {
    own.supply_stride = by_row || form.carries_phase();
    own.first_supply = std::exchange(delays.supplies, delays.supplies + (own.supply_stride ? family.rows : 1));
  }
  if ((family.law.uses & uses::changing) || (form.carries_phase() && !own.plain) || (form.has_tables() && by_row))
    own.first_law = std::exchange(delays.laws, delays.laws + family.rows);
  own.simple = family.per != none && family.guard.empty() && (family.servers.empty() || family.servers.is_constant()) &&
               own.inputs.size() <= 2 &&
               std::all_of(own.inputs.begin(), own.inputs.end(), [](const Arc& arc) { return arc.need.is(1); });
  if (!own.simple) return;
  own.servers = evaluate_or(infinity, family.servers, {});
  own.certain = own.plain && own.inputs.size() == 1 && family.servers.empty() && own.inputs[0].change.is(-1);
  own.lapses = own.plain && family.views.empty() && own.inputs.size() == 2 && dwindles[own.inputs[1].place.block];
}

void plan_tokens(const Net& net, SparsePlan& plan) {
  std::vector<bool> entities(net.blocks.size()), at_random(net.blocks.size());
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (family.per != none) entities[family.arcs[family.per].place.block] = true;
    for (const Move& move : plan.families[f].moves) {
      const bool takes = move.change.numbers || move.change.constant < 0,
                 takes_more = move.change.numbers || move.change.constant < -1;
      if (takes && family.reads_waited && family.per == none) entities[move.place.block] = true;
      if (family.take == Take::random && (move.own ? takes_more : takes)) at_random[move.place.block] = true;
    }
    if (family.take == Take::random)
      for_each_step(family.actions, [&](const Step& step) { at_random[step.target.block] = true; });
  }
  for (std::size_t b = 0; b < net.blocks.size(); ++b) {
    if (!entities[b]) continue;
    plan.blocks[b].first_pool = std::exchange(plan.delays.place_pools, plan.delays.place_pools + net.blocks[b].size);
    if (at_random[b]) plan.blocks[b].first_bag = std::exchange(plan.delays.bags, plan.delays.bags + net.blocks[b].size);
  }
}

void find_anonymous(const Net& net, SparsePlan& plan) {
  if (redraws(net, plan)) return;
  const std::vector<bool> assigned = assigned_blocks(net);
  for (std::size_t b = 0; b < net.blocks.size(); ++b)
    plan.blocks[b].anonymous = plan.blocks[b].first_pool != none && !assigned[b];
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (plan.families[f].certain && !family.reads_waited) continue;
    if (family.per != none) plan.blocks[family.arcs[family.per].place.block].anonymous = false;
    for (const Move& move : plan.families[f].moves)
      if (move.change.numbers || move.change.constant < 0) plan.blocks[move.place.block].anonymous = false;
  }
}

void list_delays(const Net& net, SparsePlan& plan) {
  DelayPlan& delays = plan.delays;
  const auto for_each_delay = [&](const auto& visit) {
    std::uint32_t lasting = delays.place_pools;
    for (const bool certain : {true, false}) {
      for (std::uint32_t f = 0; f < net.families.size(); ++f) {
        const Family& family = net.families[f];
        FamilyPlan& own = plan.families[f];
        if (family.per == none && own.certain == certain) own.first_lasting_pool = lasting;
        for (std::uint32_t row = 0; family.timing == Timing::delay && own.certain == certain && row < family.rows;
             ++row)
          visit(DelayPlan::Delay{{f, row},
                                 family.per == none ? lasting++ : own.inputs[0].place[row] - own.pool_to_slot,
                                 own.simple && own.inputs.size() == 2 ? own.inputs[1].place[row] : plan.plenty});
      }
    }
    return lasting;
  };
  delays.first_delay.resize(for_each_delay([](auto) {}) + 2);
  for_each_delay([&](const DelayPlan::Delay& delay) {
    delays.most_clocks = std::max(delays.most_clocks, ++delays.first_delay[delay.pool + 2]);
  });
  std::partial_sum(delays.first_delay.begin(), delays.first_delay.end(), delays.first_delay.begin());
  delays.delays.resize(delays.first_delay.back());
  for_each_delay([&](const DelayPlan::Delay& delay) { delays.delays[delays.first_delay[delay.pool + 1]++] = delay; });
  delays.first_delay.pop_back();
}

}  // namespace

void plan_delays(const Net& net, SparsePlan& plan) {
  plan_tokens(net, plan);
  const std::vector<bool> dwindles = dwindling_blocks(net);
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (family.timing == Timing::delay)
      classify(net, family, dwindles, redraws(net, plan), plan.families[f], plan.delays);
    if (family.per == none) continue;
    const std::uint32_t block = family.arcs[family.per].place.block;
    plan.families[f].pool_to_slot = net.blocks[block].first - plan.blocks[block].first_pool;
  }
  find_anonymous(net, plan);
  list_delays(net, plan);
}

}  // namespace clockrace
