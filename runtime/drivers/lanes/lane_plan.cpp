#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>

#include <clockrace/runtime/drivers/lanes/change_plan.hpp>
#include <clockrace/runtime/drivers/lanes/clock_plan.hpp>
#include <clockrace/runtime/drivers/lanes/eligibility.hpp>
#include <clockrace/runtime/drivers/lanes/functional_plan.hpp>
#include <clockrace/runtime/drivers/lanes/queue_eligibility.hpp>
#include <clockrace/runtime/drivers/rows/lane_graph.hpp>
#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/firing/schedule.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <algorithm>
#include <map>

namespace clockrace {
namespace {

// A hazard as rate * factors, with at most two factors, which are 0 unless its inputs are present.
struct Product {
  Instance instance;
  NodeId rate = 0;
  std::vector<NodeId> factors;
};

class Planner {
 public:
  Planner(const Net& net, LanePlan& plan) : net_(net), plan_(plan), g_(net) {}

  // Returns false if a step would cost too much.
  bool build() {
    g_.folds_tuned = true;  // so that a score changes neither the path nor the driver
    list_instances();
    add_rows();
    if (plan_.queues) list_queues(net_, g_, plan_);
    plan_before();
    if (net_.method != Method::exact_leap && is_cheaper_sparse(net_, plan_, g_.layout.count)) return false;
    g_.folds_tuned = false;
    plan_records();
    if (plan_.queues) plan_real_times(net_, g_, plan_);
    plan_after_draw();
    plan_changes(net_, g_, plan_);
    if (net_.functionals > 0) plan_jumps(net_, g_, plan_, known_jumps_);
    plan_after_firing();
    plan_actions();
    plan_lone_steps(net_, plan_);
    if (!plan_.queues && may_leap(net_)) plan_leaps();
    plan_.layout = g_.layout;
    return true;
  }

 private:
  NodeId op(Op which, NodeId a, NodeId b = 0, NodeId c = 0) { return g_.make(which, a, b, c); }
  NodeId number(double value) { return g_.constant(value); }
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
    for (std::uint32_t f = 0; f < net_.families.size(); ++f) {
      const Family& family = net_.families[f];
      plan_.draws_variates |= !family.actions.empty() || family.timing == Timing::delay || family.timing == Timing::at;
      for (std::uint32_t row = 0; row < family.rows; ++row) {
        if (family.timing == Timing::hazard)
          hazards_.push_back(product({f, row}, g_.rate(family.rate, row), family.mass_action));
        if (family.timing == Timing::immediate) immediates_.push_back({f, row});
        if (family.timing == Timing::delay)
          plan_.delays.push_back({{f, row}, static_cast<std::uint32_t>(plan_.delays.size())});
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
    plan_.hazard_selection = {g_.add_rows(hazards + 1), g_.add_rows(), 1, hazards};
    if (immediates > 0)
      plan_.immediate_selection = {g_.add_rows(immediates + 1), g_.add_rows(), 1 + hazards, immediates};
    plan_.draw = {g_.add_rows(4), plan_.hazard_selection.total(),
                  g_.add_rows(),  plan_.hazard_selection.target,
                  g_.add_rows(),  g_.add_rows()};
    plan_.watch = {g_.add_rows(), plan_.draw.total, g_.add_rows(), g_.add_rows(), 0, net_.max_hazard};
    plan_.outcome = g_.add_rows();
    if (has_schedule(net_)) plan_.next_at = g_.add_rows();
    if (thins()) plan_.window = {g_.add_rows(), g_.add_rows(), g_.add_rows()};
    if (!plan_.delays.empty()) add_clock_rows(net_, g_, plan_);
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
        plan_.immediates[i] = channel({}, g_.unless(higher, share));
        any = op(Op::either, any, share);
      }
    }
    if (!immediates_.empty()) plan_.instant = g_.output(any);
    return any;
  }

  NodeId upper_bound(NodeId rate) {
    const auto over_window = [&](const Node& leaf) {
      if (leaf.uses & uses::time)
        return Bounds{g_.load(0, plan_.window.start, uses::time), g_.load(0, plan_.window.end, uses::time), true};
      const NodeId id = g_.add_leaf(leaf);
      return Bounds{id, id, net_.blocks[leaf.a].kind == Block::Kind::place};
    };
    return add_hazard_bound(g_, g_.extract(rate), over_window);
  }

  // Each hazard's rate, or its bound. Parts that only a new window changes go in a program of their own.
  std::vector<NodeId> plan_rates() {
    std::vector<NodeId> rates;
    for (const Product& hazard : hazards_) rates.push_back(in_time(hazard) ? upper_bound(hazard.rate) : hazard.rate);
    if (!thins()) return rates;
    std::map<NodeId, NodeId> parts;
    const auto set_apart = [&](NodeId id) {
      if ((g_[id].uses & uses::changing) != uses::time || arity(g_[id].op) == 0 || parts.contains(id)) return;
      parts[id] = g_.row(plan_.window.bounds.emplace_back(g_.output(id, false)));
    };
    for (const NodeId id : g_.reachable(rates))
      for (int i = 0; (g_[id].uses & uses::changing) != uses::time && i < arity(g_[id].op); ++i)
        set_apart(operands(g_[id])[i]);
    for (const NodeId rate : rates) set_apart(rate);
    plan_.on_window = g_.program();
    return g_.substitute(rates,
                         [&](NodeId id) { return parts.contains(id) ? std::optional(parts[id]) : std::nullopt; });
  }

  void plan_integrals() {
    for (const std::uint32_t id : derived_recorded(net_)) {
      const Derived& derived = net_.derived[id];
      if (derived.kind != Derived::Kind::integral) continue;
      const auto in_time =
          derived.body.uses() & uses::time ? std::make_shared<const TimeIntegral>(derived.body) : nullptr;
      plan_.integrates_in_time |= in_time != nullptr;
      for (std::uint32_t k = 0; k < derived.count; ++k) {
        const NodeId body = in_time ? 0 : g_.instance(derived.body, k);
        plan_.integrals.push_back({derived.first + k, in_time ? 0 : g_.kept(body), k, in_time, body, derived.since});
      }
    }
  }

  void plan_peaks() {
    for (const std::uint32_t id : derived_recorded(net_)) {
      const Derived& derived = net_.derived[id];
      if (derived.kind != Derived::Kind::maximum) continue;
      const auto in_time = derived.body.uses() & uses::time ? std::make_shared<const TimePeak>(derived.body) : nullptr;
      plan_.integrates_in_time |= in_time != nullptr;
      for (std::uint32_t k = 0; k < derived.count; ++k) {
        const NodeId body = g_.instance(derived.body, k);
        plan_.peaks.push_back({{derived.peak(k), in_time ? 0 : g_.kept(body)}, k, in_time, body});
      }
    }
  }

  void plan_before() {
    const std::vector<NodeId> rates = plan_rates();
    const NodeId instant = plan_immediates();
    for (std::size_t j = 0; j < rates.size(); ++j) plan_.hazards.push_back(channel(hazards_[j], rates[j]));
    const NodeId stop = g_.instance_or(0, net_.stop, 0);
    // Starting a queue's clock can fail, which a replicate that has stopped must not.
    step_.steady = plan_wanted_clocks(net_, g_, plan_, plan_.queues ? op(Op::either, instant, stop) : instant);
    if (!net_.stop.empty()) plan_.watch.flag = plan_.stop = g_.kept(g_.unless(instant, stop));
    step_.alarms = {instant, stop};
    plan_.before = g_.program();
  }

  // Apart, or a part shared with a hazard would make that exact, and a path would depend on what is recorded.
  void plan_records() {
    plan_integrals();
    plan_.recorded_integrals = plan_.integrals.size();
    known_jumps_ = plan_drifts(net_, g_, plan_);
    plan_peaks();
    for (const LaneIntegral& integral : plan_.integrals) plan_.accumulated_rows.push_back(integral.integrand);
    for (const LanePeak& peak : plan_.peaks) plan_.accumulated_rows.push_back(peak.value);
    for (const LaneInstruction& instruction : g_.program()) plan_.before.push_back(instruction);
  }

  // The step ends at the draw, or before it at a barrier. It stays where it is while an immediate is enabled, and while
  // the window is too wide to have a bound.
  void plan_after_draw() {
    if (!hazards_.empty() && !plan_.instant && !plan_.next_at && !thins() && plan_.delays.empty()) return;
    const NodeId instant = g_.row_or(0, plan_.instant), previous = g_.row(plan_.draw.previous_time);
    const NodeId drawn = hazards_.empty() ? number(infinity) : g_.time();
    const NodeId unbounded = thins() ? g_.no(op(Op::less, g_.row(plan_.draw.total), number(infinity))) : number(0);
    const NodeId stays = op(Op::either, instant, unbounded);
    NodeId time = drawn;
    for (const Row barrier : {plan_.next_at, plan_.window.end, plan_.clocks.time})
      if (barrier) time = g_.value_of(time) ? g_.row(barrier) : op(Op::min, time, g_.row(barrier));
    const auto ends_at = [&](Row barrier) {
      return barrier ? g_.unless(stays, op(Op::equal, time, g_.row(barrier))) : number(0);
    };
    const NodeId scheduled = ends_at(plan_.next_at), clocked = g_.unless(scheduled, ends_at(plan_.clocks.time));
    const NodeId cut =
        op(Op::either, op(Op::either, stays, scheduled), op(Op::either, clocked, ends_at(plan_.window.end)));
    const NodeId now = op(Op::select, stays, previous, time);
    if (!hazards_.empty()) g_.assign(plan_.draw.target, g_.unless(cut, g_.row(plan_.draw.target), infinity));
    if (plan_.instant)
      g_.assign(plan_.immediate_selection.target,
                op(Op::multiply, g_.row(plan_.draw.uniform), g_.row(plan_.immediate_selection.total())));
    if (hazards_.empty()) g_.assign(plan_.draw.previous_time, g_.time());
    if (!plan_.delays.empty())
      g_.assign(plan_.changes.forced, op(Op::select, clocked, earliest_outcome(g_, plan_), number(0)));
    // With no hazard, nothing is drawn, and the time row still holds the previous time.
    g_.assign(slot::time, hazards_.empty() ? op(Op::select, stays, g_.time(), time) : now);
    const NodeId contested = op(Op::either, scheduled, op(Op::both, clocked, tied()));
    if (contested != number(0)) plan_.contested = g_.output(contested);
    const NodeId flag = op(Op::either, g_.row_or(0, plan_.stop), contested);
    if (thins()) return plan_thinning(now, flag, unbounded, ends_at(plan_.window.end));
    if (plan_.contested) plan_.watch.flag = g_.kept(flag);
    watch_total();
    plan_.after_draw = g_.program();
  }

  // Whether another clock or an `at` time shares the instant of the earliest clock.
  NodeId tied() {
    if (!plan_.clocks.second) return number(0);
    const NodeId second = g_.row(plan_.clocks.second),
                 next = plan_.next_at ? op(Op::min, second, g_.row(plan_.next_at)) : second;
    return op(Op::less_equal, next, op(Op::multiply, g_.row(plan_.clocks.time), number(end_of_instant(1))));
  }

  // While an immediate is enabled, the weights must be valid, and the hazards need not be.
  void watch_total() {
    if (!plan_.instant) return;
    const NodeId weights = g_.row(plan_.immediate_selection.total());
    plan_.watch.total =
        g_.output(op(Op::select, g_.row(plan_.instant), op(Op::subtract, weights, weights), g_.row(plan_.draw.total)));
  }

  // The next window is twice as wide if a step reaches this one's end, and half as wide if a candidate is rejected
  // (Lewis and Shedler 1979).
  void plan_thinning(NodeId now, NodeId flag, NodeId unbounded, NodeId exhausted) {
    for (std::size_t j = 0; j < hazards_.size(); ++j) {
      if (!in_time(hazards_[j])) continue;
      const auto at_now = [&](const Node& leaf) { return leaf.uses & uses::time ? std::optional(now) : std::nullopt; };
      Channel& thinned = plan_.thinned.emplace_back(plan_.hazards[j]);
      thinned.constant = false;
      thinned.rate_row = g_.output(g_.add(g_.extract(hazards_[j].rate), at_now), false);
    }
    const Row rows[]{g_.output(flag), g_.output(g_.unless(g_.row_or(0, plan_.instant), unbounded)),
                     g_.output(exhausted)};
    plan_.after_draw = g_.program();
    const NodeId target = g_.row(plan_.draw.target);
    const NodeId rejected =
        op(Op::both, op(Op::less, target, number(infinity)), op(Op::less_equal, g_.row(plan_.draw.total), target));
    const NodeId narrows = op(Op::either, rejected, g_.row(rows[1])),
                 renewed = op(Op::either, narrows, g_.row(rows[2]));
    const NodeId width = op(Op::multiply, g_.row(plan_.window.width),
                            op(Op::select, narrows, number(0.5), op(Op::add, g_.row(rows[2]), number(1))));
    const NodeId end = op(Op::add, g_.time(), op(Op::max, width, op(Op::multiply, g_.time(), number(0x1p-52))));
    g_.assign(plan_.window.width, width);
    g_.assign(plan_.window.start, op(Op::select, renewed, g_.time(), g_.row(plan_.window.start)));
    g_.assign(plan_.window.end, op(Op::select, renewed, end, g_.row(plan_.window.end)));
    plan_.window.renewed = g_.output(renewed);
    plan_.watch.flag = g_.output(op(Op::either, g_.row(rows[0]), op(Op::less, width, number(narrowest_window))));
    watch_total();
    plan_.after_thinning = g_.program();
  }

  void plan_after_firing() {
    plan_ranks_taken(g_, plan_);
    const NodeId elapsed = op(Op::subtract, g_.time(), g_.row(plan_.draw.previous_time));
    for (const LaneIntegral& integral : plan_.integrals) {
      if (integral.in_time) continue;
      const NodeId from = op(Op::max, g_.row(plan_.draw.previous_time), number(integral.since));
      const NodeId span = integral.since > 0 ? op(Op::max, op(Op::subtract, g_.time(), from), number(0)) : elapsed;
      const NodeId area = op(Op::select, span, op(Op::multiply, g_.row(integral.integrand), span), number(0));
      g_.assign(integral.slot, op(Op::add, g_.row(integral.slot), area));
    }
    if (plan_.queues) plan_virtual_times(g_, plan_, elapsed);
    plan_.after_firing = g_.program();
  }

  void plan_actions() {
    for (const Instance x : plan_.outcomes)
      plan_.actions.push_back(x.family == none ? LaneAction{} : plan_action(net_, g_, family_of(x).actions, x.row));
    for (const TokenKind& kind : net_.token_kinds) plan_.queues->makers.push_back(plan_action(net_, g_, kind.steps, 0));
  }

  void plan_leaps() {
    for (std::size_t j = 0; j < hazards_.size(); ++j) {
      NodeId ways = number(1);
      for (const NodeId factor : hazards_[j].factors) ways = op(Op::multiply, ways, factor);
      const Instance instance = hazards_[j].instance;
      step_.hazards.push_back({instance, hazards_[j].rate, ways,
                               plan_.moves.acts[1 + j] || moves_clocked(plan_, family_of(instance), instance.row)});
    }
    step_.integrals = plan_.integrals;
    step_.peaks = plan_.peaks;
    step_.selection = plan_.hazard_selection;
    step_.draw = plan_.draw;
    step_.events = plan_.watch.events;
    step_.instant = plan_.instant;
    step_.barriers = {plan_.watch.target, plan_.next_at, plan_.clocks.time};
    step_.cut_flags = {plan_.changes.forced, plan_.contested};
    std::erase(step_.barriers, 0);
    std::erase(step_.cut_flags, 0);
    step_.window_start = plan_.window.start;
    step_.window_end = plan_.window.end;
    step_.window_width = plan_.window.width;
    plan_.leaps = plan_exact_leaps(net_, g_, step_);
  }

  const Net& net_;
  LanePlan& plan_;
  LaneGraph g_;
  std::vector<Product> hazards_;
  std::vector<Instance> immediates_;
  KnownJumps known_jumps_;
  SingleStep step_;
};

}  // namespace

std::unique_ptr<LanePlan> plan_lanes(const Net& net, std::string& why_not) {
  why_not = obstacle_to_lanes(net);
  if (!why_not.empty()) return nullptr;
  auto plan = std::make_unique<LanePlan>();
  if (why_not = obstacle_to_clock_rows(net); !why_not.empty()) {
    if (wants_queues(net)) why_not = obstacle_to_queues(net);
    if (!why_not.empty()) return nullptr;
    plan->queues.emplace();
    plan->draws_variates = true;
  }
  if (!Planner(net, *plan).build()) {
    why_not = "a firing changes few of its many clocks or expressions";
    return nullptr;
  }
  std::vector<const Formula*> read;
  for (const Family& family : net.families)
    for (const auto& formulas : {timing_formulas(family), functional_formulas(family)})
      read.insert(read.end(), formulas.begin(), formulas.end());
  for (const std::uint32_t id : derived_recorded(net))
    if (net.derived[id].accumulates()) read.push_back(&net.derived[id].body);
  plan->scalar_needs = derived_needed(net, read);
  std::erase_if(plan->scalar_needs,
                [&](std::uint32_t id) { return of_parameters(net.blocks[net.derived[id].block].uses); });
  if (plan->leaps) plan->leaps->dealing.in_time_needs = plan->scalar_needs;
  plan->reassigned = derived_parameters(net, uses::assigned);
  constexpr std::size_t cache_bytes = 48 << 10;
  const Row rows = plan->rows_of_a_step();
  while (plan->lanes > 32 && plan->lanes * rows * sizeof(double) > cache_bytes) plan->lanes /= 2;
  return plan;
}

}  // namespace clockrace
