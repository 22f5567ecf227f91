#include <clockrace/runtime/lanes/lane_plan.hpp>

#include <clockrace/runtime/lanes/eligibility.hpp>
#include <clockrace/runtime/lanes/lane_graph.hpp>
#include <clockrace/runtime/lanes/lane_ledgers.hpp>
#include <clockrace/systems/derived.hpp>
#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/firing.hpp>
#include <clockrace/systems/lanes/change_words.hpp>

#include <algorithm>
#include <map>

namespace clockrace {
namespace {

// How an outcome takes a token from a place with clocks.
enum Taking { takes_none, takes_own, takes_random, takes_oldest, takes_newest };

// A hazard as rate * factors, with at most two factors, which are 0 unless its inputs are present.
struct Product {
  Instance instance;
  NodeId rate = 0;
  std::vector<NodeId> factors;
};

class Planner {
 public:
  Planner(const Net& net, LanePlan& plan) : net_(net), plan_(plan), g_(net) {}

  void build() {
    list_instances();
    add_rows();
    plan_before();
    plan_after_draw();
    plan_changes();
    if (net_.ledgers > 0) plan_jumps(net_, g_, plan_);
    plan_after_firing();
    plan_.layout = g_.layout;
  }

 private:
  NodeId op(Op which, NodeId a, NodeId b = 0, NodeId c = 0) { return g_.make(which, a, b, c); }
  NodeId number(double value) { return g_.constant(value); }
  NodeId unless(NodeId condition, NodeId value, double otherwise = 0) {
    return op(Op::select, condition, number(otherwise), value);
  }
  NodeId no(NodeId condition) { return op(Op::equal, condition, number(0)); }
  NodeId row_or(Row row, double absent) { return row ? g_.row(row) : number(absent); }
  const Family& family_of(Instance instance) const { return net_.families[instance.family]; }

  Product product(Instance instance, NodeId rate, bool mass_action) {
    const Family& family = family_of(instance);
    Product result{instance, op(Op::select, g_.instance_or(1, family.guard, instance.row), rate, number(0)),
                   g_.input_factors(family, instance.row, mass_action)};
    for (auto& f = result.factors; f.size() > 2; f.pop_back())
      f[f.size() - 2] = op(Op::multiply, f[f.size() - 2], f.back());
    return result;
  }

  NodeId enabled(Instance instance) {
    const Product parts = product(instance, number(1), false);
    NodeId all = parts.rate;
    for (const NodeId factor : parts.factors) all = op(Op::both, all, factor);
    return all;
  }

  Channel channel(const Product& parts, NodeId rate) {
    Channel result{static_cast<std::uint8_t>(parts.factors.size())};
    if (result.order > 0) result.a = g_.output(parts.factors[0]);
    if (result.order > 1) result.b = g_.output(parts.factors[1]);
    result.rate = g_.value_of(rate).value_or(-1);
    result.constant = result.rate >= 0 && result.rate < infinity;
    if (!result.constant) result.rate_row = g_.output(rate, false);
    return result;
  }

  void list_instances() {
    plan_.appointments = list_appointments(net_);
    for (std::uint32_t f = 0; f < net_.families.size(); ++f) {
      const Family& family = net_.families[f];
      plan_.draws_variates |= !family.actions.empty() || family.timing == Timing::delay || family.timing == Timing::at;
      for (std::uint32_t row = 0; row < family.rows; ++row) {
        if (family.timing == Timing::hazard)
          hazards_.push_back(product({f, row}, g_.instance(family.rate, row), family.mass_action));
        if (family.timing == Timing::immediate) immediates_.push_back({f, row});
        if (family.timing == Timing::delay) plan_.delays.push_back({{f, row}});
      }
    }
    const auto shape = [&](const Product& x) { return std::pair(in_time(x), x.factors.size()); };
    std::stable_sort(hazards_.begin(), hazards_.end(), [&](auto& x, auto& y) { return shape(x) < shape(y); });
    plan_.outcomes.emplace_back();
    for (const Product& hazard : hazards_) plan_.outcomes.push_back(hazard.instance);
    plan_.outcomes.insert(plan_.outcomes.end(), immediates_.begin(), immediates_.end());
    for (LaneDelay& delay : plan_.delays) {
      delay.outcome = static_cast<std::uint32_t>(plan_.outcomes.size());
      plan_.outcomes.push_back(delay.instance);
    }
  }

  bool in_time(const Product& hazard) const { return family_of(hazard.instance).rate.uses() & uses::time; }
  bool thins() const { return !hazards_.empty() && in_time(hazards_.back()); }

  void add_rows() {
    const auto hazards = static_cast<std::uint32_t>(hazards_.size()),
               immediates = static_cast<std::uint32_t>(immediates_.size());
    plan_.hazard_race = {g_.add_rows(hazards + 1), g_.add_rows(), 1, hazards};
    if (immediates > 0) plan_.immediate_race = {g_.add_rows(immediates + 1), g_.add_rows(), 1 + hazards, immediates};
    plan_.draw = {g_.add_rows(4), plan_.hazard_race.total(), g_.add_rows(), plan_.hazard_race.target, g_.add_rows(),
                  g_.add_rows()};
    plan_.watch = {g_.add_rows(), plan_.draw.total, g_.add_rows(), g_.add_rows(), 0, net_.max_hazard};
    plan_.outcome = g_.add_rows();
    if (!plan_.appointments.empty()) plan_.next_at = g_.add_rows();
    if (thins()) plan_.window = g_.add_rows();
    if (plan_.delays.empty()) return;
    plan_.clock_rows = g_.layout.count;
    for (LaneDelay& delay : plan_.delays) {
      const auto count =
          static_cast<Row>(std::max(1.0, most_clocks(net_, family_of(delay.instance), delay.instance.row)));
      delay.clocks = {g_.add_rows(count), count};
    }
    plan_.clock_count = g_.layout.count - plan_.clock_rows;
    plan_.clock_time = g_.add_rows();
    plan_.clock_position = g_.add_rows();
    plan_.changes.forced = g_.add_rows();
  }

  // Only those of the highest priority among the enabled have a weight. Returns whether any is enabled.
  NodeId plan_immediates() {
    std::map<double, std::vector<std::size_t>, std::greater<>> by_priority;
    for (std::size_t i = 0; i < immediates_.size(); ++i)
      by_priority[evaluate_or(0, family_of(immediates_[i]).priority, {}, immediates_[i].row)].push_back(i);
    plan_.immediates.resize(immediates_.size());
    NodeId any = number(0);
    for (const auto& level : by_priority) {
      const NodeId higher = any;
      for (const std::size_t i : level.second) {
        const Instance instance = immediates_[i];
        const NodeId weight = op(Op::checked, g_.instance_or(1, family_of(instance).weight, instance.row));
        const NodeId share = op(Op::select, enabled(instance), weight, number(0));
        plan_.immediates[i] = channel({}, unless(higher, share));
        any = op(Op::either, any, share);
      }
    }
    if (!immediates_.empty()) plan_.instant = g_.output(any);
    return any;
  }

  void plan_delay(LaneDelay& delay, NodeId instant) {
    const Family& family = family_of(delay.instance);
    const std::uint32_t row = delay.instance.row;
    NodeId wanted = g_.instance_or(infinity, family.servers, row);
    if (!g_.value_of(wanted)) wanted = op(Op::floor, op(Op::max, wanted, number(0)));
    const auto at_most = [&](NodeId limit) {
      wanted = g_.value_of(wanted) == infinity ? limit : op(Op::min, wanted, limit);
    };
    if (family.per == none) at_most(number(1));
    for (const Arc& arc : family.arcs) {
      if (arc.need[row] == 0) continue;
      at_most(arc.need[row] == 1 ? g_.tokens(arc, row)
                                 : op(Op::floor, op(Op::divide, g_.tokens(arc, row), number(arc.need[row]))));
      delay.can_suspend |= &arc != &family.arcs[family.per] || arc.need[row] > 1;
    }
    delay.can_suspend |= !family.guard.empty() || (family.servers.uses() & uses::changing);
    delay.clocks.running = g_.add_rows();
    wanted = op(Op::select, g_.instance_or(1, family.guard, row), wanted, number(0));
    delay.clocks.wanted = g_.output(op(Op::select, instant, g_.row(delay.clocks.running), wanted));
    delay.keeps_token = keeps_token(family, row);
    if (family.per == none) return;
    const std::uint32_t slot = family.arcs[family.per].place[row];
    const auto known =
        std::find_if(plan_.clocked.begin(), plan_.clocked.end(), [&](auto& x) { return x.slot == slot; });
    delay.place = static_cast<std::uint32_t>(known - plan_.clocked.begin());
    if (known == plan_.clocked.end()) plan_.clocked.push_back({slot});
  }

  NodeId window_end() {
    return op(Op::add, g_.time(), op(Op::max, g_.row(plan_.window), op(Op::multiply, g_.time(), number(0x1p-52))));
  }

  NodeId upper_bound(NodeId rate) {
    const auto over_window = [&](const Node& leaf) {
      const NodeId id = g_.add_leaf(leaf);
      const bool count = net_.blocks[leaf.a].kind == Block::Kind::place;
      return leaf.uses & uses::time ? Bounds{id, window_end(), true} : Bounds{id, id, count};
    };
    return add_bounds(g_, g_.extract(rate), over_window).high;
  }

  void plan_integrals() {
    for (const std::uint32_t id : plan_.observer.integrals) {
      const Derived& derived = net_.derived[id];
      const auto in_time =
          derived.body.uses() & uses::time ? std::make_shared<const TimeIntegral>(derived.body) : nullptr;
      plan_.integrates_in_time |= in_time != nullptr;
      for (std::uint32_t k = 0; k < derived.count; ++k)
        plan_.integrals.push_back({derived.first + k, in_time ? 0 : g_.kept(g_.instance(derived.body, k)), k, in_time});
    }
  }

  void plan_before() {
    const NodeId instant = plan_immediates();
    for (const Product& hazard : hazards_)
      plan_.hazards.push_back(channel(hazard, in_time(hazard) ? upper_bound(hazard.rate) : hazard.rate));
    for (LaneDelay& delay : plan_.delays) plan_delay(delay, instant);
    if (!net_.stop.empty()) plan_.watch.flag = plan_.stop = g_.kept(unless(instant, g_.instance(net_.stop, 0)));
    if (thins()) window_end_ = g_.output(window_end());
    plan_.before = g_.program();
    // Apart, or a part shared with a hazard would make that exact, and a path would depend on what is recorded.
    plan_integrals();
    plan_drifts(net_, g_, plan_);
    for (const LaneInstruction& instruction : g_.program()) plan_.before.push_back(instruction);
  }

  // The step ends at the draw, or before it at a barrier. It stays where it is while an immediate is enabled, and while
  // the window is too wide to have a bound.
  void plan_after_draw() {
    if (!hazards_.empty() && !plan_.instant && !plan_.next_at && !thins() && plan_.delays.empty()) return;
    const NodeId instant = row_or(plan_.instant, 0), previous = g_.row(plan_.draw.previous_time);
    const NodeId drawn = hazards_.empty() ? number(infinity) : g_.time();
    const NodeId unbounded = thins() ? no(op(Op::less, g_.row(plan_.draw.total), number(infinity))) : number(0);
    const NodeId stays = op(Op::either, instant, unbounded);
    NodeId time = drawn;
    for (const Row barrier : {plan_.next_at, window_end_, plan_.clock_time})
      if (barrier) time = g_.value_of(time) ? g_.row(barrier) : op(Op::min, time, g_.row(barrier));
    const auto ends_at = [&](Row barrier) {
      return barrier ? unless(stays, op(Op::equal, time, g_.row(barrier))) : number(0);
    };
    const NodeId scheduled = ends_at(plan_.next_at), clocked = unless(scheduled, ends_at(plan_.clock_time));
    const NodeId cut = op(Op::either, op(Op::either, stays, scheduled), op(Op::either, clocked, ends_at(window_end_)));
    const NodeId now = op(Op::select, stays, previous, time);
    if (!hazards_.empty()) g_.assign(plan_.draw.target, unless(cut, g_.row(plan_.draw.target), infinity));
    if (plan_.instant)
      g_.assign(plan_.immediate_race.target,
                op(Op::multiply, g_.row(plan_.draw.uniform), g_.row(plan_.immediate_race.total())));
    if (hazards_.empty()) g_.assign(plan_.draw.previous_time, g_.time());
    if (!plan_.delays.empty())
      g_.assign(plan_.changes.forced,
                op(Op::select, clocked, of_earliest([](auto& x) { return x.outcome; }), number(0)));
    // With no hazard, nothing is drawn, and the time row still holds the previous time.
    g_.assign(slot::time, hazards_.empty() ? op(Op::select, stays, g_.time(), time) : now);
    const NodeId flag = op(Op::either, row_or(plan_.stop, 0), scheduled);
    if (thins()) return plan_thinning(now, flag, unbounded, ends_at(window_end_));
    if (plan_.next_at) plan_.watch.flag = g_.kept(flag);
    watch_total();
    plan_.after_draw = g_.program();
  }

  // While an immediate is enabled, the weights must be valid, and the hazards need not be.
  void watch_total() {
    if (!plan_.instant) return;
    const NodeId weights = g_.row(plan_.immediate_race.total());
    plan_.watch.total =
        g_.output(op(Op::select, g_.row(plan_.instant), op(Op::subtract, weights, weights), g_.row(plan_.draw.total)));
  }

  // The window doubles when a step reaches its end, and halves when a candidate is rejected (Lewis and Shedler 1979).
  void plan_thinning(NodeId now, NodeId flag, NodeId unbounded, NodeId exhausted) {
    for (std::size_t j = 0; j < hazards_.size(); ++j) {
      if (!in_time(hazards_[j])) continue;
      const auto at_now = [&](const Node& leaf) { return leaf.uses & uses::time ? std::optional(now) : std::nullopt; };
      Channel& thinned = plan_.thinned.emplace_back(plan_.hazards[j]);
      thinned.constant = false;
      thinned.rate_row = g_.output(g_.add(g_.extract(hazards_[j].rate), at_now), false);
    }
    const Row rows[]{g_.output(flag), g_.output(unless(row_or(plan_.instant, 0), unbounded)), g_.output(exhausted)};
    plan_.after_draw = g_.program();
    const NodeId target = g_.row(plan_.draw.target);
    const NodeId rejected =
        op(Op::both, op(Op::less, target, number(infinity)), op(Op::less_equal, g_.row(plan_.draw.total), target));
    const NodeId factor =
        op(Op::select, op(Op::either, rejected, g_.row(rows[1])), number(0.5), op(Op::add, g_.row(rows[2]), number(1)));
    const NodeId window = op(Op::multiply, g_.row(plan_.window), factor);
    g_.assign(plan_.window, window);
    plan_.watch.flag = g_.output(op(Op::either, g_.row(rows[0]), op(Op::less, window, number(narrowest_window))));
    watch_total();
    plan_.after_thinning = g_.program();
  }

  // A number that belongs to the delay with the earliest clock.
  template <class Of>
  NodeId of_earliest(Of of) {
    NodeId value = number(of(plan_.delays.back()));
    for (auto delay = plan_.delays.rbegin() + 1; delay != plan_.delays.rend(); ++delay) {
      const NodeId end = number(delay->clocks.first + delay->clocks.count - plan_.clock_rows);
      value = op(Op::select, op(Op::less, g_.row(plan_.clock_position), end), number(of(*delay)), value);
    }
    return value;
  }

  Taking taking(Instance instance, const Arc& arc) const {
    const Family& family = family_of(instance);
    if (family.per != none && &arc == &family.arcs[family.per]) return takes_own;
    return family.take == Take::random ? takes_random : family.take == Take::oldest ? takes_oldest : takes_newest;
  }

  void plan_changes() {
    const std::size_t count = plan_.outcomes.size();
    std::map<Row, std::vector<double>> by_slot;
    RowChanges events{plan_.watch.events, false, std::vector<double>(count)};
    RowChanges outcome{plan_.outcome, true, events.by_outcome}, acts{0, true, events.by_outcome};
    for (std::size_t p = 0; p < plan_.clocked.size(); ++p) takings_.push_back({g_.add_rows(), true, events.by_outcome});
    for (std::size_t o = 1; o < count; ++o) {
      const Instance instance = plan_.outcomes[o];
      events.by_outcome[o] = 1;
      outcome.by_outcome[o] = static_cast<double>(o);
      acts.by_outcome[o] = !family_of(instance).actions.empty();
      if (acts.by_outcome[o] != 0 && !plan_.acts) acts.row = plan_.acts = g_.add_rows();
      for (const Arc& arc : family_of(instance).arcs) {
        const double change = arc.change[instance.row];
        if (change == 0) continue;
        by_slot.try_emplace(arc.place[instance.row], count).first->second[o] = change;
        plan_.largest_gain = std::max(plan_.largest_gain, change);
        for (std::size_t p = 0; p < plan_.clocked.size(); ++p)
          if (change < 0 && plan_.clocked[p].slot == arc.place[instance.row])
            takings_[p].by_outcome[o] = taking(instance, arc);
      }
    }
    std::vector<RowChanges> rows = takings_;
    rows.push_back(events);
    for (auto& [slot, changes] : by_slot) {
      if (*std::max_element(changes.begin(), changes.end()) > 0) plan_.growing.push_back(slot);
      rows.push_back({slot, false, std::move(changes)});
    }
    if (plan_.acts) rows.push_back(acts);
    for (const Race& race : {plan_.hazard_race, plan_.immediate_race})
      if (race.count > 0) plan_.changes.races.push_back(race);
    plan_.changes.first_forced = static_cast<std::uint32_t>(count - plan_.delays.size());
    plan_.logged_changes = plan_.changes;
    if (!plan_.acts) plan_.changes.words = pack_changes(rows);
    rows.push_back(outcome);
    plan_.logged_changes.words = pack_changes(rows);
    if (plan_.acts) plan_.changes.words = plan_.logged_changes.words;
  }

  // The place's count is already that after the firing.
  NodeId rank_taken(Taking how, std::uint32_t slot) {
    if (how == takes_own)
      return op(Op::subtract, g_.row(plan_.clock_position),
                of_earliest([&](auto& x) { return x.clocks.first - plan_.clock_rows; }));
    if (how != takes_random) return how == takes_oldest ? number(0) : g_.row(slot);
    const Row uniform = plan_.spares.emplace_back(g_.add_rows());
    return op(Op::floor, op(Op::multiply, g_.row(uniform), op(Op::add, g_.row(slot), number(1))));
  }

  void plan_after_firing() {
    for (std::size_t p = 0; p < plan_.clocked.size(); ++p) {
      NodeId rank = number(infinity);
      for (const Taking how : {takes_own, takes_random, takes_oldest, takes_newest})
        if (std::count(takings_[p].by_outcome.begin(), takings_[p].by_outcome.end(), how))
          rank = op(Op::select, op(Op::equal, g_.row(takings_[p].row), number(how)),
                    rank_taken(how, plan_.clocked[p].slot), rank);
      plan_.clocked[p].rank = g_.output(rank);
    }
    const NodeId elapsed = op(Op::subtract, g_.time(), g_.row(plan_.draw.previous_time));
    for (const LaneIntegral& integral : plan_.integrals) {
      if (integral.in_time) continue;
      const NodeId area = op(Op::select, elapsed, op(Op::multiply, g_.row(integral.integrand), elapsed), number(0));
      g_.assign(integral.slot, op(Op::add, g_.row(integral.slot), area));
    }
    plan_.after_firing = g_.program();
  }

  const Net& net_;
  LanePlan& plan_;
  LaneGraph g_;
  std::vector<Product> hazards_;
  std::vector<Instance> immediates_;
  std::vector<RowChanges> takings_;  // beside plan_.clocked
  Row window_end_ = 0;
};

}  // namespace

std::unique_ptr<LanePlan> plan_lanes(const Net& net, std::string& why_not) {
  why_not = obstacle_to_lanes(net);
  if (!why_not.empty()) return nullptr;
  auto plan = std::make_unique<LanePlan>(net);
  Planner(net, *plan).build();
  std::vector<const Formula*> read;
  for (const Family& family : net.families)
    for (const auto& formulas : {timing_formulas(family), ledger_formulas(family)})
      read.insert(read.end(), formulas.begin(), formulas.end());
  for (const std::uint32_t id : plan->observer.integrals) read.push_back(&net.derived[id].body);
  plan->scalar_needs = derived_needed(net, read);
  std::erase_if(plan->scalar_needs,
                [&](std::uint32_t id) { return of_parameters(net.blocks[net.derived[id].block].uses); });
  plan->reassigned = derived_parameters(net, uses::assigned);
  constexpr std::size_t cache_bytes = 48 << 10;
  while (plan->lanes > 32 && plan->lanes * plan->layout.count * sizeof(double) > cache_bytes) plan->lanes /= 2;
  return plan;
}

}  // namespace clockrace
