#include <clockrace/runtime/drivers/sparse/planning.hpp>

#include <clockrace/runtime/drivers/sharp_laws.hpp>
#include <clockrace/runtime/drivers/sparse/place_kinds.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <algorithm>
#include <utility>

namespace clockrace {
namespace {

constexpr std::size_t most_buffers = 256;  // of one family

// Whether running clocks are drawn again after each firing, or never drawn at all.
bool redraws_clocks(const Net& net, const SparsePlan& plan) {
  return plan.method == Method::first_reaction || net.follows_log;
}

// How many clocks it runs.
void classify_count(const Family& family, FamilyPlan& own) {
  own.simple = family.per != none && family.guard.empty() && (family.servers.empty() || family.servers.is_constant()) &&
               own.inputs.size() <= 2 &&
               std::all_of(own.inputs.begin(), own.inputs.end(), [](const Arc& arc) { return arc.need.is(1); });
  if (own.simple) own.servers = evaluate_or(infinity, family.servers, {});
}

// Whether a clock's whole duration can be drawn with those of others, whatever its age, pace or key.
bool can_draw_ahead(const Net& net, const SparsePlan& plan, const Family& family, bool uninterrupted) {
  const bool redraws = redraws_clocks(net, plan);
  const LawForm& form = *family.law.form;
  if (plan.sharp || net.common_random || (form.can_tie() && redraws)) return false;
  if (!family.age.empty() && (form.can_tie() || form.carries_phase() || !family.speed.empty())) return false;
  if (!family.memory.forgets() && (!uninterrupted || redraws)) return false;
  // The gaps of an arrival process can be if every one of them runs to its end, unseen.
  return !form.carries_phase() || (family.per == none && family.guard.empty() && family.servers.empty() &&
                                   !family.reads_mark && !redraws && family.rows <= most_buffers);
}

void give_buffers(const Family& family, bool by_row, FamilyPlan& own, DelayPlan& delays) {
  if (own.first_buffer != none || (by_row && family.rows > most_buffers)) return;
  own.first_buffer = delays.buffers;
  own.buffer_stride = by_row ? 1 : 0;
  delays.buffers += by_row ? family.rows : 1;
}

// Whether only the law reads the token, and no attribute of its kind is assigned while a token stays in its place.
bool is_settled_by_token(const Net& net, const Family& delay) {
  const std::uint32_t kind = net.blocks[delay.arcs[delay.per].place.block].token_kind;
  for (const Family& family : net.families)
    for (const TokenInput& input : family.token_inputs)
      if (input.is_assigned && net.blocks[input.view].token_kind == kind && !family.arcs[input.arc].change.is(-1))
        return false;
  return delay.age.empty() && !(delay.speed.uses() & uses::token);
}

// What it takes to draw and keep one of its clocks.
void classify_clocks(const Net& net, const Family& family, FamilyPlan& own, SparsePlan& plan) {
  DelayPlan& delays = plan.delays;
  const LawForm& form = *family.law.form;
  const bool by_row = family.law.uses & uses::row, law_changes = family.law.uses & uses::changing;
  own.ties = form.can_tie();
  const bool rank_changes = (family.priority.uses() | family.weight.uses()) & uses::changing;
  own.changes = law_changes || rank_changes || ((family.speed.uses() | family.hazard_ratio.uses()) & uses::changing);
  const bool law_by_token = family.law.uses & uses::token;
  own.by_token = law_by_token || ((family.speed.uses() | family.hazard_ratio.uses() | family.age.uses()) & uses::token);
  own.has_line =
      family.per != none && (!family.clock_guard.empty() || !net.blocks[own.inputs[0].place.block].order.empty());
  delays.has_lines |= own.has_line;
  const bool uninterrupted = own.simple && own.inputs.size() == 1 && family.servers.empty() &&
                             own.inputs[0].change.is(-1) && family.clock_guard.empty();
  if (can_draw_ahead(net, plan, family, uninterrupted) && !law_changes && family.hazard_ratio.empty() &&
      (!own.by_token || is_settled_by_token(net, family))) {
    // Nothing can tell beforehand whether a token's own continuous law is sharp.
    if (family.speed.empty() && !own.changes && (!law_by_token || own.ties)) own.store = ClockStore::plain;
    if ((family.speed.uses() & uses::changing) && !(own.ties && rank_changes) && !form.carries_phase() &&
        !redraws_clocks(net, plan) && net.shortcuts.has(Shortcut::virtual_time))
      own.store = ClockStore::virtual_time;
  }
  own.thinned = !own.by_token && (law_changes || (family.hazard_ratio.uses() & uses::changing)) &&
                plan.method == Method::rssa && !plan.sharp && !own.ties && !form.carries_phase() &&
                !family.memory.rewinds() && !net.common_random && net.shortcuts.has(Shortcut::ratio_brackets);
  const bool plain = own.store == ClockStore::plain;
  own.certain = plain && uninterrupted;
  delays.keeps_ages |= !plain || net.pauses || redraws_clocks(net, plan);
  if (own.store != ClockStore::general && !law_by_token)
    give_buffers(family, by_row || form.carries_phase(), own, delays);
  if (own.store == ClockStore::virtual_time) {
    own.first_virtual_time = delays.virtual_times;
    delays.virtual_times += family.rows;
  }
  if (!own.by_token && (law_changes || (form.carries_phase() && !plain) || (form.has_tables() && by_row))) {
    own.first_law = delays.laws;
    delays.laws += family.rows;
  }
}

// In an epidemic on a network, a steady rate is better run as an exponential clock on each token. This marks the rates
// that could be, which they are if their tokens turn out to be anonymous.
void find_memoryless(const Net& net, const PlaceKinds& kinds, SparsePlan& plan) {
  const auto is_edges = [&](const Family& family) {
    return actor_of(net, family) && std::any_of(family.arcs.begin(), family.arcs.end(), [&](const Arc& arc) {
             return arc.change.is(-1) && kinds.dwindles[arc.place.block];
           });
  };
  if (plan.method != Method::rssa || net.follows_log || net.limits_hazard() ||
      !net.shortcuts.has(Shortcut::rates_as_clocks) || std::none_of(net.families.begin(), net.families.end(), is_edges))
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
  }
}

// It is a contact if its own tokens turn out to be anonymous.
bool may_be_contact(const Net& net, const Family& family, const FamilyPlan& own, const std::vector<bool>& dwindles) {
  if (!net.shortcuts.has(Shortcut::contacts)) return false;
  if (own.memoryless) return !own.certain;
  if (net.pauses && !family.speed.empty()) return false;  // a saved contact's age is taken for a time
  return own.simple && own.inputs.size() == 2 && own.servers >= 1 && own.inputs[0].change.is(0) &&
         own.inputs[1].change.is(-1) && dwindles[own.inputs[1].place.block] && !own.changes && !own.ties &&
         !family.law.form->carries_phase() && family.age.empty() && !family.reads_waited && !net.common_random;
}

void plan_tokens(const Net& net, SparsePlan& plan) {
  std::vector<bool> entities(net.blocks.size()), at_random(net.blocks.size());
  for (std::size_t b = 0; b < net.blocks.size(); ++b)
    entities[b] = net.blocks[b].kind == Block::Kind::place && net.blocks[b].token_kind != none;
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (plan.families[f].per_token) entities[plan.families[f].inputs[0].place.block] = true;
    for (const Wait& wait : family.waits) entities[wait.place.block] = true;
    for (const TokenInput& input : family.token_inputs) {
      const std::uint32_t block = family.arcs[input.arc].place.block;
      entities[block] = true;
      if (family.take == Take::random && input.arc != family.per) at_random[block] = true;
    }
    for (const Move& move : plan.families[f].moves) {
      const bool takes = move.change.numbers || move.change.constant < 0,
                 takes_more = move.change.numbers || move.change.constant < -1;
      if (family.take == Take::random && (move.own ? takes_more : takes)) at_random[move.place.block] = true;
    }
    if (family.take == Take::random)
      for_each_step(family.actions, [&](const Step& step) { at_random[step.target.block] = true; });
  }
  DelayPlan& delays = plan.delays;
  for (const bool with_bags : {true, false}) {
    for (std::size_t b = 0; b < net.blocks.size(); ++b) {
      BlockPlan& block = plan.blocks[b];
      if (!entities[b] || with_bags != (at_random[b] && !block.anonymous)) continue;
      block.first_pool = PoolId(delays.place_pools);
      delays.place_pools += net.blocks[b].size;
      (block.anonymous ? delays.has_anonymous : delays.has_tokens) = true;
    }
    if (with_bags) delays.pools_with_bags = delays.place_pools;
  }
  for (FamilyPlan& own : plan.families) {
    if (!own.per_token) continue;
    const std::uint32_t block = own.inputs[0].place.block;
    own.pool_to_slot = net.blocks[block].first - plan.blocks[block].first_pool.index();
  }
}

void find_anonymous(const Net& net, const PlaceKinds& kinds, SparsePlan& plan) {
  const bool allowed = !redraws_clocks(net, plan) && !plan.sharp && net.shortcuts.has(Shortcut::anonymous_tokens);
  for (const FamilyPlan& own : plan.families)
    if (own.per_token && allowed)
      plan.blocks[own.inputs[0].place.block].anonymous = !kinds.assigned[own.inputs[0].place.block];
  for (std::size_t b = 0; b < net.blocks.size(); ++b) plan.blocks[b].anonymous &= net.blocks[b].token_kind == none;
  for (const Family& family : net.families)
    for (const TokenInput& input : family.token_inputs)
      plan.blocks[family.arcs[input.arc].place.block].anonymous = false;
  std::vector<bool> may_tie(plan.slots);  // an anonymous token cannot break a tie among its own clocks
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    const FamilyPlan& own = plan.families[f];
    bool harmless = own.certain && !family.reads_waited && family.age.empty();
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
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    FamilyPlan& own = plan.families[f];
    if (!own.per_token || !plan.blocks[own.inputs[0].place.block].anonymous) {
      if (own.memoryless) own.memoryless = own.per_token = own.certain = false;
      continue;
    }
    own.contact = own.lapses = !own.certain;
    plan.delays.has_contacts |= own.contact;
    if (family.speed.empty() && family.hazard_ratio.empty() && !((family.law.uses | family.rate.uses()) & uses::row))
      give_buffers(family, false, own, plan.delays);
  }
}

// Appends the delays of some families, pool by pool, and returns where those of each pool begin.
ColumnBy<PoolId, DelayId> list_delays(const Net& net, const std::vector<std::uint32_t>& families, std::uint32_t pools,
                                      SparsePlan& plan) {
  const auto for_each_delay = [&](const auto& visit) {
    for (const std::uint32_t f : families) {
      const FamilyPlan& own = plan.families[f];
      const bool has_other = (own.simple || own.memoryless) && own.inputs.size() == 2;
      for (std::uint32_t row = 0; row < net.families[f].rows; ++row) {
        const PoolId pool =
            own.per_token ? PoolId(own.inputs[0].place[row] - own.pool_to_slot) : own.first_lasting_pool + row;
        visit(DelayPlan::Delay{{f, row}, pool, has_other ? own.inputs[1].place[row] : plan.unlimited});
      }
    }
  };
  // Entry p + 1 is first the start of pool p, and moves on to its end as the pool is filled.
  ColumnBy<PoolId, DelayId> first(pools + 2, DelayId(0));
  for_each_delay([&](const DelayPlan::Delay& delay) { ++first[delay.pool + 2]; });
  first.front() = DelayId(plan.delays.delays.size());
  std::partial_sum(first.begin(), first.end(), first.begin(), [](DelayId x, DelayId y) { return x + y.index(); });
  plan.delays.delays.resize(first.back().index());
  for_each_delay([&](const DelayPlan::Delay& delay) {
    plan.delays.delays[first[delay.pool + 1]] = delay;
    ++first[delay.pool + 1];
  });
  first.pop_back();
  return first;
}

}  // namespace

void list_all_delays(const Net& net, SparsePlan& plan) {
  DelayPlan& delays = plan.delays;
  std::vector<std::uint32_t> with_clocks, contacts;
  std::uint32_t pools = delays.place_pools;
  for (std::uint32_t f = 0; f < net.families.size(); ++f) {
    FamilyPlan& own = plan.families[f];
    if (net.families[f].timing != Timing::delay && !own.memoryless) continue;
    (own.contact ? contacts : with_clocks).push_back(f);
    if (own.per_token) continue;
    own.first_lasting_pool = PoolId(pools);
    pools += net.families[f].rows;
    delays.has_tokens = true;
  }
  std::stable_partition(with_clocks.begin(), with_clocks.end(), [&](auto f) { return plan.families[f].certain; });
  delays.first_delay = list_delays(net, with_clocks, pools, plan);
  for (const DelayPlan::Delay& delay : delays.delays) {
    const FamilyPlan& own = plan.families[delay.instance.family];
    delays.ready_buffers.push_back(own.first_buffer != none && !own.ties ? own.buffer(delay.instance.row) : none);
  }
  if (delays.has_contacts) delays.first_contact = list_delays(net, contacts, pools, plan);
  for (PoolId pool(0); pool.index() < pools; ++pool)
    delays.most_clocks = std::max(delays.most_clocks, delays.delays_of(pool).size());
}

void plan_delays(const Net& net, SparsePlan& plan) {
  const PlaceKinds kinds(net);
  plan.sharp = !net.follows_log && (!net.shortcuts.has(Shortcut::plain_clocks) || find_sharp_delay(net));
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (family.timing != Timing::delay) continue;
    FamilyPlan& own = plan.families[f];
    classify_count(family, own);
    classify_clocks(net, family, own, plan);
    own.lapses = own.simple && own.store == ClockStore::plain && family.views.empty() && own.inputs.size() == 2 &&
                 kinds.dwindles[own.inputs[1].place.block];
  }
  find_memoryless(net, kinds, plan);
  find_anonymous(net, kinds, plan);
  plan_tokens(net, plan);
}

}  // namespace clockrace
