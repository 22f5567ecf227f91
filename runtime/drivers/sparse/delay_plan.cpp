#include <clockrace/runtime/drivers/sparse/planning.hpp>

#include <clockrace/runtime/drivers/sharp_laws.hpp>
#include <clockrace/runtime/drivers/sparse/place_kinds.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <algorithm>
#include <utility>

namespace clockrace {
namespace {

// Whether running clocks are ever drawn again, given their ages.
bool redraws_clocks(const Net& net, const SparsePlan& plan) {
  return plan.method == Method::first_reaction || !net.splitting.levels.empty() || net.follows_log;
}

// How many clocks it runs.
void classify_count(const Family& family, FamilyPlan& own) {
  own.simple = family.per != none && family.guard.empty() && (family.servers.empty() || family.servers.is_constant()) &&
               own.inputs.size() <= 2 &&
               std::all_of(own.inputs.begin(), own.inputs.end(), [](const Arc& arc) { return arc.need.is(1); });
  if (own.simple) own.servers = evaluate_or(infinity, family.servers, {});
}

// What it takes to draw and keep one of its clocks.
void classify_clocks(const Net& net, const Family& family, FamilyPlan& own, SparsePlan& plan) {
  constexpr std::size_t most_supplies = 256;
  const bool redraws = redraws_clocks(net, plan);
  DelayPlan& delays = plan.delays;
  const LawForm& form = *family.law.form;
  const bool paced = !family.speed.empty() || !family.hazard_ratio.empty(), by_row = family.law.uses & uses::row;
  own.ties = form.can_tie();
  own.retunes = (family.law.uses | family.speed.uses() | family.hazard_ratio.uses() | family.priority.uses() |
                 family.weight.uses()) &
                uses::changing;
  const bool uninterrupted =
      own.simple && own.inputs.size() == 1 && family.servers.empty() && own.inputs[0].change.is(-1);
  // The gaps of an arrival process can be drawn ahead if every one of them runs to its end, unseen.
  const bool steady_phase =
      family.per == none && family.guard.empty() && family.servers.empty() && !family.reads_mark && !redraws;
  const bool drawn_ahead = !plan.sharp && !(own.ties && redraws) && (!form.carries_phase() || steady_phase) &&
                           (family.memory == Memory::restart || (uninterrupted && !redraws)) && family.age.empty() &&
                           !net.common_random && (!form.carries_phase() || family.rows <= most_supplies);
  own.plain = drawn_ahead && !paced && !own.retunes;
  own.certain = own.plain && uninterrupted;
  if (drawn_ahead && !redraws && (family.speed.uses() & uses::changing) && !(family.law.uses & uses::changing) &&
      family.hazard_ratio.empty() && !form.carries_phase() && !own.ties)
    own.first_dial = std::exchange(delays.dials, delays.dials + family.rows);
  delays.keeps_ages |= redraws || !own.plain;
  if ((own.plain || own.first_dial != none) && (!by_row || family.rows <= most_supplies)) {
    own.supply_stride = by_row || form.carries_phase();
    own.first_supply = std::exchange(delays.supplies, delays.supplies + (own.supply_stride ? family.rows : 1));
  }
  if ((family.law.uses & uses::changing) || (form.carries_phase() && !own.plain) || (form.has_tables() && by_row))
    own.first_law = std::exchange(delays.laws, delays.laws + family.rows);
  own.shares_draws = !paced && !by_row;
}

// In an epidemic on a network, a steady rate is better run as an exponential clock on each token. This marks the rates
// that could be, which they are if their tokens turn out to be anonymous.
void find_memoryless(const Net& net, const PlaceKinds& kinds, SparsePlan& plan) {
  const auto is_edges = [&](const Family& family) {
    return actor_of(net, family) && std::any_of(family.arcs.begin(), family.arcs.end(), [&](const Arc& arc) {
             return arc.change.is(-1) && kinds.dwindles[arc.place.block];
           });
  };
  if (plan.method != Method::rssa || redraws_clocks(net, plan) || net.limits_hazard() ||
      std::none_of(net.families.begin(), net.families.end(), is_edges))
    return;
  if (plan.sharp || find_sharp_law(net, [](const Family& family) { return family.timing == Timing::hazard; })) return;
  std::vector<bool> has_delays(net.blocks.size());
  for (const FamilyPlan& own : plan.families)
    if (own.per_token) has_delays[own.inputs[0].place.block] = true;
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    FamilyPlan& own = plan.families[f];
    if (family.timing != Timing::hazard || !family.mass_action || !family.guard.empty() ||
        (family.rate.uses() & uses::changing) || family.take != Take::random || family.reads_waited)
      continue;
    const bool leaves = own.inputs.size() == 1 && own.inputs[0].need.is(1) && own.inputs[0].change.is(-1);
    if (!leaves && !is_edges(family)) continue;
    if (!leaves && !own.inputs[0].change.is(0)) std::swap(own.inputs[0], own.inputs[1]);
    own.memoryless = own.per_token = kinds.personal[own.inputs[0].place.block];
    own.certain = own.memoryless && leaves;
    own.names_token = leaves && has_delays[own.inputs[0].place.block];
    own.shares_draws = !(family.rate.uses() & uses::row);
  }
}

// It is a contact if its own tokens turn out to be anonymous.
bool may_be_contact(const Net& net, const Family& family, const FamilyPlan& own, const std::vector<bool>& dwindles) {
  if (own.memoryless) return !own.certain;
  return own.simple && own.inputs.size() == 2 && own.servers >= 1 && own.inputs[0].change.is(0) &&
         own.inputs[1].change.is(-1) && dwindles[own.inputs[1].place.block] && !own.retunes && !own.ties &&
         !family.law.form->carries_phase() && family.age.empty() && !family.reads_waited && !net.common_random;
}

void plan_tokens(const Net& net, SparsePlan& plan) {
  std::vector<bool> entities(net.blocks.size()), at_random(net.blocks.size());
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (plan.families[f].per_token) entities[plan.families[f].inputs[0].place.block] = true;
    for (const Wait& wait : family.waits) entities[wait.place.block] = true;
    for (const Move& move : plan.families[f].moves) {
      const bool takes = move.change.numbers || move.change.constant < 0,
                 takes_more = move.change.numbers || move.change.constant < -1;
      if (family.take == Take::random && (move.own ? takes_more : takes)) at_random[move.place.block] = true;
    }
    if (family.take == Take::random)
      for_each_step(family.actions, [&](const Step& step) { at_random[step.target.block] = true; });
  }
  for (std::size_t b = 0; b < net.blocks.size(); ++b) {
    if (!entities[b]) continue;
    plan.blocks[b].first_pool = std::exchange(plan.delays.place_pools, plan.delays.place_pools + net.blocks[b].size);
    if (at_random[b] && !plan.blocks[b].anonymous)
      plan.blocks[b].first_bag = std::exchange(plan.delays.bags, plan.delays.bags + net.blocks[b].size);
  }
  for (FamilyPlan& own : plan.families) {
    if (!own.per_token) continue;
    const std::uint32_t block = own.inputs[0].place.block;
    own.pool_to_slot = net.blocks[block].first - plan.blocks[block].first_pool;
  }
}

void find_anonymous(const Net& net, const PlaceKinds& kinds, SparsePlan& plan) {
  if (redraws_clocks(net, plan) || plan.sharp) return;
  for (const FamilyPlan& own : plan.families)
    if (own.per_token) plan.blocks[own.inputs[0].place.block].anonymous = !kinds.assigned[own.inputs[0].place.block];
  std::vector<bool> may_tie(plan.slots);  // an anonymous token cannot break a tie among its own clocks
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    const FamilyPlan& own = plan.families[f];
    bool harmless = own.certain && !family.reads_waited;
    for (std::uint32_t row = 0; harmless && own.ties && row < family.rows; ++row) {
      harmless = !may_tie[own.inputs[0].place[row]];
      may_tie[own.inputs[0].place[row]] = true;
    }
    if (harmless) continue;
    if (own.per_token && !may_be_contact(net, family, own, kinds.dwindles))
      plan.blocks[own.inputs[0].place.block].anonymous = false;
    for (const Move& move : own.moves)
      if (move.change.numbers || move.change.constant < 0) plan.blocks[move.place.block].anonymous = false;
  }
  for (FamilyPlan& own : plan.families) {
    const bool anonymous = own.per_token && plan.blocks[own.inputs[0].place.block].anonymous;
    if (own.memoryless && !anonymous) own.memoryless = own.per_token = own.certain = false;
    if (!anonymous || own.certain) continue;
    own.contact = plan.delays.contact_families++;
    own.lapses = true;
  }
}

// Appends the delays of some families, pool by pool, and returns where those of each pool begin.
LargeColumn<std::uint32_t> list_delays(const Net& net, const std::vector<std::uint32_t>& families, std::uint32_t pools,
                                       SparsePlan& plan) {
  const auto for_each_delay = [&](const auto& visit) {
    for (const std::uint32_t f : families) {
      const FamilyPlan& own = plan.families[f];
      for (std::uint32_t row = 0; row < net.families[f].rows; ++row)
        visit(DelayPlan::Delay{
            {f, row},
            !own.per_token ? own.first_lasting_pool + row : own.inputs[0].place[row] - own.pool_to_slot,
            (own.simple || own.memoryless) && own.inputs.size() == 2 ? own.inputs[1].place[row] : plan.unlimited});
    }
  };
  LargeColumn<std::uint32_t> first(pools + 2);
  first[0] = static_cast<std::uint32_t>(plan.delays.delays.size());
  for_each_delay([&](const DelayPlan::Delay& delay) { ++first[delay.pool + 2]; });
  std::partial_sum(first.begin(), first.end(), first.begin());
  plan.delays.delays.resize(first.back());
  for_each_delay([&](const DelayPlan::Delay& delay) { plan.delays.delays[first[delay.pool + 1]++] = delay; });
  first.pop_back();
  return first;
}

void list_all_delays(const Net& net, SparsePlan& plan) {
  DelayPlan& delays = plan.delays;
  std::vector<std::uint32_t> with_clocks, contacts;
  std::uint32_t pools = delays.place_pools;
  for (std::uint32_t f = 0; f < net.families.size(); ++f) {
    if (net.families[f].timing != Timing::delay && !plan.families[f].memoryless) continue;
    if (!plan.families[f].per_token)
      plan.families[f].first_lasting_pool = std::exchange(pools, pools + net.families[f].rows);
    (plan.families[f].contact == none ? with_clocks : contacts).push_back(f);
  }
  std::stable_partition(with_clocks.begin(), with_clocks.end(), [&](auto f) { return plan.families[f].certain; });
  delays.first_delay = list_delays(net, with_clocks, pools, plan);
  for (const DelayPlan::Delay& delay : delays.delays) {
    const FamilyPlan& own = plan.families[delay.instance.family];
    delays.ready_supplies.push_back(own.plain && !own.ties && own.first_supply != none
                                        ? own.first_supply + own.supply_stride * delay.instance.row
                                        : none);
  }
  if (!contacts.empty()) delays.first_contact = list_delays(net, contacts, pools, plan);
  for (std::uint32_t pool = 0; pool < pools; ++pool)
    delays.most_clocks = std::max(delays.most_clocks, delays.first_delay[pool + 1] - delays.first_delay[pool]);
}

}  // namespace

void plan_delays(const Net& net, SparsePlan& plan) {
  const PlaceKinds kinds(net);
  plan.sharp = !net.follows_log && find_sharp_delay(net);
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (family.timing != Timing::delay) continue;
    FamilyPlan& own = plan.families[f];
    classify_count(family, own);
    classify_clocks(net, family, own, plan);
    own.lapses = own.simple && own.plain && family.views.empty() && own.inputs.size() == 2 &&
                 kinds.dwindles[own.inputs[1].place.block];
  }
  find_memoryless(net, kinds, plan);
  find_anonymous(net, kinds, plan);
  plan_tokens(net, plan);
  list_all_delays(net, plan);
}

}  // namespace clockrace
