#include <clockrace/runtime/sparse/sparse_plan.hpp>

#include <clockrace/systems/expression/bounds.hpp>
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

// Whether a place that is set up anew for each replicate gets at most one token, as with `1 - I[i]`.
bool gives_at_most_one(const Net& net, const Setup& setup) {
  Graph g;
  const auto range = [&](const Node& leaf) {
    if (leaf.op == Op::column) return Bounds{g.add_leaf(leaf), g.add_leaf(leaf)};
    for (const Step& step : setup.steps)
      if (step.kind == Step::Kind::draw_binomial && step.target.base == leaf.b && step.law.values[0].is_constant())
        return Bounds{g.constant(0), g.add(step.law.values[0]), true};
    const bool count = net.blocks[leaf.a].kind == Block::Kind::place;
    return Bounds{g.constant(count ? 0 : -infinity), g.constant(infinity), count};
  };
  const Formula most = g.extract(add_bounds(g, setup.steps.back().value, range).high);
  for (std::uint32_t row = 0; row < setup.rows; ++row)
    if (!(evaluate(most, {}, row) <= 1)) return false;
  return true;
}

// The places that start with at most one token, and never gain any.
std::vector<bool> dwindling_blocks(const Net& net) {
  std::vector<bool> dwindles = assigned_blocks(net);
  dwindles.flip();
  for (const Family& family : net.families)
    for (const Arc& arc : family.arcs)
      if (arc.change.numbers || arc.change.constant > 0) dwindles[arc.place.block] = false;
  for (const Setup& setup : net.setups)
    if (const std::uint32_t b = setup.steps.back().target.block; net.blocks[b].kind == Block::Kind::place)
      dwindles[b] = dwindles[b] && gives_at_most_one(net, setup);
  for (std::size_t b = 0; b < net.blocks.size(); ++b) {
    const auto first = net.initial.begin() + net.blocks[b].first;
    if (std::any_of(first, first + net.blocks[b].size, [](double count) { return count > 1; })) dwindles[b] = false;
  }
  return dwindles;
}

// How many clocks it runs.
void classify_count(const Family& family, FamilyPlan& own) {
  own.simple = family.per != none && family.guard.empty() && (family.servers.empty() || family.servers.is_constant()) &&
               own.inputs.size() <= 2 &&
               std::all_of(own.inputs.begin(), own.inputs.end(), [](const Arc& arc) { return arc.need.is(1); });
  if (own.simple) own.servers = evaluate_or(infinity, family.servers, {});
}

// What it takes to draw and keep one of its clocks.
void classify_clocks(const Net& net, const Family& family, bool redraws, FamilyPlan& own, DelayPlan& delays) {
  constexpr std::size_t most_supplies = 256;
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
  const bool drawn_ahead = !(own.ties && redraws) && (!form.carries_phase() || steady_phase) &&
                           (family.memory == Memory::restart || (uninterrupted && !redraws)) && family.age.empty() &&
                           !net.common_random && (!(by_row || form.carries_phase()) || family.rows <= most_supplies);
  own.plain = drawn_ahead && !paced && !own.retunes;
  own.certain = own.plain && uninterrupted;
  if (drawn_ahead && !redraws && (family.speed.uses() & uses::changing) && !(family.law.uses & uses::changing) &&
      family.hazard_ratio.empty() && !form.carries_phase() && !own.ties)
    own.first_dial = std::exchange(delays.dials, delays.dials + family.rows);
  delays.keeps_ages |= redraws || !own.plain;
  if (own.plain || own.first_dial != none) {
    own.supply_stride = by_row || form.carries_phase();
    own.first_supply = std::exchange(delays.supplies, delays.supplies + (own.supply_stride ? family.rows : 1));
  }
  if ((family.law.uses & uses::changing) || (form.carries_phase() && !own.plain) || (form.has_tables() && by_row))
    own.first_law = std::exchange(delays.laws, delays.laws + family.rows);
  own.shares_draws = !paced && !by_row;
}

// It is a contact if its own tokens turn out to be anonymous.
bool may_be_contact(const Net& net, const Family& family, const FamilyPlan& own, const std::vector<bool>& dwindles) {
  return own.simple && own.inputs.size() == 2 && own.servers >= 1 && own.inputs[0].change.is(0) &&
         own.inputs[1].change.is(-1) && dwindles[own.inputs[1].place.block] && !own.retunes && !own.ties &&
         !family.law.form->carries_phase() && family.age.empty() && !family.reads_waited && !net.common_random;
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

void find_anonymous(const Net& net, const std::vector<bool>& dwindles, SparsePlan& plan) {
  if (redraws(net, plan)) return;
  const std::vector<bool> assigned = assigned_blocks(net);
  for (std::size_t b = 0; b < net.blocks.size(); ++b)
    plan.blocks[b].anonymous = plan.blocks[b].first_pool != none && !assigned[b];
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
    if (family.per != none && !may_be_contact(net, family, own, dwindles))
      plan.blocks[own.inputs[0].place.block].anonymous = false;
    for (const Move& move : own.moves)
      if (move.change.numbers || move.change.constant < 0) plan.blocks[move.place.block].anonymous = false;
  }
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    FamilyPlan& own = plan.families[f];
    if (net.families[f].per == none || own.certain || !plan.blocks[own.inputs[0].place.block].anonymous) continue;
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
            net.families[f].per == none ? own.first_lasting_pool + row : own.inputs[0].place[row] - own.pool_to_slot,
            own.simple && own.inputs.size() == 2 ? own.inputs[1].place[row] : plan.plenty});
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
    if (net.families[f].timing != Timing::delay) continue;
    if (net.families[f].per == none)
      plan.families[f].first_lasting_pool = std::exchange(pools, pools + net.families[f].rows);
    (plan.families[f].contact == none ? with_clocks : contacts).push_back(f);
  }
  std::stable_partition(with_clocks.begin(), with_clocks.end(), [&](auto f) { return plan.families[f].certain; });
  delays.first_delay = list_delays(net, with_clocks, pools, plan);
  if (!contacts.empty()) delays.first_contact = list_delays(net, contacts, pools, plan);
  for (std::uint32_t pool = 0; pool < pools; ++pool)
    delays.most_clocks = std::max(delays.most_clocks, delays.first_delay[pool + 1] - delays.first_delay[pool]);
}

}  // namespace

void plan_delays(const Net& net, SparsePlan& plan) {
  plan_tokens(net, plan);
  const std::vector<bool> dwindles = dwindling_blocks(net);
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (family.timing != Timing::delay) continue;
    FamilyPlan& own = plan.families[f];
    classify_count(family, own);
    classify_clocks(net, family, redraws(net, plan), own, plan.delays);
    own.lapses = own.simple && own.plain && family.views.empty() && own.inputs.size() == 2 &&
                 dwindles[own.inputs[1].place.block];
    if (family.per == none) continue;
    const std::uint32_t block = family.arcs[family.per].place.block;
    own.pool_to_slot = net.blocks[block].first - plan.blocks[block].first_pool;
  }
  find_anonymous(net, dwindles, plan);
  list_all_delays(net, plan);
}

}  // namespace clockrace
