#include <clockrace/runtime/drivers/exact_leaps/exact_leap_plan.hpp>

#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/value.hpp>

#include <cmath>
#include <set>

namespace clockrace {
namespace {

constexpr double small_count = 12;  // in changes of one firing
constexpr double no_wait = 1e-300;  // not 0, which a total hazard of 0 would turn into NaN

std::set<Row> slots_read(const Graph& g, const std::vector<NodeId>& roots) {
  std::set<Row> slots;
  for (const NodeId id : g.reachable(roots))
    if (g[id].op == Op::load && (g[id].uses & uses::marking)) slots.insert(g[id].b);
  return slots;
}

std::vector<Amount> changes_of(const Net& net, Instance instance) {
  std::vector<Amount> changes;
  for (const Arc& arc : net.families[instance.family].arcs)
    if (arc.change[instance.row] != 0) changes.push_back({arc.place[instance.row], arc.change[instance.row]});
  return changes;
}

class LeapPlanner {
 public:
  LeapPlanner(const Net& net, LaneGraph& graph, const SingleStep& step)
      : net_(net), g_(graph), step_(step), zero_(value(graph.constant(0))), now_(value(graph.time())) {}

  std::optional<ExactLeapPlan> build() {
    plan_.first_row = g_.layout.count;
    list_flows();
    if (plan_.dealing.flows.empty()) return std::nullopt;
    plan_choice();
    plan_bounds();
    plan_race();
    plan_fit();
    plan_post();
    plan_candidate();
    plan_dealing(net_, g_, step_.integrals, plan_.dealing);
    std::vector<Row> firings;
    for (const Flow& flow : plan_.flows)
      if (flow.firings) firings.push_back(flow.firings);
    plan_.peaks = LeapPeaksPlan(g_, step_.peaks, plan_.dealing.flows, std::move(firings), plan_.end);
    return std::move(plan_);
  }

 private:
  using Count = ExactLeapPlan::Count;
  using Flow = ExactLeapPlan::Flow;

  Value value(NodeId id) const { return {&g_, id}; }
  Value row(Row which) const { return value(g_.row(which)); }
  // Its row, for the programs after this one.
  Value kept(Value x, bool exact = true) { return g_.value_of(x.id) ? x : row(g_.output(x.id, exact)); }

  void list_flows() {
    std::set<Row> feeds_immediate;
    for (const Family& family : net_.families)
      for (const Arc& arc : family.arcs)
        for (std::uint32_t r = 0; family.timing == Timing::immediate && r < family.rows; ++r)
          if (arc.need[r] > 0) feeds_immediate.insert(arc.place[r]);
    const auto can_leap = [&](const SingleStep::Hazard& hazard) {
      const auto feeds = [&](const Amount& x) { return x.amount > 0 && feeds_immediate.contains(x.row); };
      return !hazard.fires_singly && std::ranges::none_of(changes_of(net_, hazard.instance), feeds);
    };
    const auto leaping = static_cast<Row>(std::ranges::count_if(step_.hazards, can_leap));
    plan_.firings = {g_.add_rows(FiringRows::padded(leaping)), FiringRows::padded(leaping)};
    plan_.firings.pairs = (leaping + 1) / 2;

    std::vector<NodeId> readers = step_.alarms;
    readers.insert(readers.end(), step_.steady.begin(), step_.steady.end());
    for (const SingleStep::Hazard& hazard : step_.hazards) readers.insert(readers.end(), {hazard.rate, hazard.ways});
    const std::set<Row> read = slots_read(g_, readers);
    for (const SingleStep::Hazard& hazard : step_.hazards) {
      plan_.flows.push_back({hazard.instance});
      if (can_leap(hazard)) add_leaping(plan_.flows.back(), read);
    }
    for (std::size_t j = 0; j < plan_.flows.size(); ++j)
      for (const Row slot : slots_read(g_, {step_.hazards[j].rate, step_.hazards[j].ways}))
        if (count_of_.contains(slot)) plan_.flows[j].reads.push_back(count_of_[slot]);
  }

  void add_leaping(Flow& flow, const std::set<Row>& read) {
    const auto number = static_cast<Row>(plan_.dealing.flows.size());
    flow.firings = plan_.firings.first + number % 2 * (plan_.firings.count / 2) + number / 2;
    plan_.dealing.flows.push_back({flow.instance, changes_of(net_, flow.instance)});
    for (const auto [slot, amount] : plan_.dealing.flows.back().changes) {
      if (!read.contains(slot)) continue;
      const auto [entry, added] = count_of_.try_emplace(slot, plan_.counts.size());
      if (added) plan_.counts.push_back({slot});
      double& least = plan_.counts[entry->second].least;
      least = std::max(least, small_count * std::abs(amount));
      flow.changes.push_back({entry->second, amount});
    }
  }

  // A step with a leap costs as much as 15 to 25 without: the most in the smallest nets, and more with hazards in t.
  // Whoever names the method gets leaps wherever there can be any.
  void plan_choice() {
    const bool is_named = net_.method == Method::exact_leap;
    const double cost = (19 + 36.0 / static_cast<double>(plan_.flows.size())) * (step_.window_width ? 1.4 : 1);
    plan_.yield_to_begin = is_named ? 2 : cost;
    plan_.least_yield = is_named ? 1.5 : 0.42 * plan_.yield_to_begin;
    plan_.least_patience = is_named ? 0 : 256;
    plan_.first_check = std::ranges::any_of(net_.families, &Family::is_hidden) ? 0 : 2 * plan_.least_patience;
    plan_.sample_gap = net_.until() / static_cast<double>(net_.layout.times.size());
    plan_.selection = step_.selection;
    plan_.events = step_.events;
    plan_.stream = g_.add_rows(4);
  }

  // Terms that are added one after another make one instruction.
  Value weighted_sum(Value first, const std::vector<Amount>& weights, const std::vector<Value>& terms) const {
    for (const auto [j, weight] : weights) first = first + terms[j] * weight;
    return first;
  }

  // A bracket reaches past the expected flow by enough deviations that a leap seldom leaves any of them.
  std::vector<Bounds> bracket_counts(const std::vector<Value>& hazards, Value span) {
    for (std::uint32_t j = 0; j < plan_.flows.size(); ++j)
      for (const auto [count, amount] : plan_.flows[j].changes)
        sides_[{count, amount > 0}].push_back({j, std::abs(amount)});
    const double deviations = std::sqrt(2 * std::log(6.0 * static_cast<double>(sides_.size())));
    std::vector<Bounds> brackets;
    for (Row i = 0; i < plan_.counts.size(); ++i) {
      Count& count = plan_.counts[i];
      const auto reach = [&](bool is_rise) {
        const Value flow = weighted_sum(zero_, sides_[{i, is_rise}], hazards) * span;
        const Value root = flow.apply(Op::sqrt) + deviations / 2 * std::sqrt(count.least / small_count);
        return select(flow, root * root * net_.shortcuts.bracket_scale, 0.0);
      };
      const Value tokens = row(count.slot);
      Bounds& bracket = brackets.emplace_back(Bounds{tokens.id, tokens.id, true});
      if (sides_.contains({i, true})) {
        const Value rise = reach(true);
        count.rise = g_.output(rise.id);
        bracket.high = (tokens + rise).id;
      }
      if (sides_.contains({i, false})) {
        const Value fall = smaller(reach(false), tokens);
        count.fall = g_.output(fall.id);
        bracket.low = (tokens - fall).id;
      }
    }
    return brackets;
  }

  void plan_bounds() {
    plan_.span = g_.add_rows();
    Value barrier = row(step_.barriers[0]);
    for (const Row other : std::span(step_.barriers).subspan(1)) barrier = smaller(barrier, row(other));
    if (net_.waits_for_warmup()) barrier = select(less(now_, net_.warmup), smaller(barrier, net_.warmup), barrier);
    const Value horizon = smaller(now_ + row(plan_.span), barrier), span = horizon - now_;
    std::vector<Value> expected;
    for (std::uint32_t j = 0; j < plan_.flows.size(); ++j) {
      const Row before = step_.selection.sums + j;
      Value firings = plan_.flows[j].firings ? row(before + 1) - (j > 0 ? row(before) : zero_) : zero_;
      for (const Amount& change : plan_.flows[j].changes) {
        const Count& count = plan_.counts[change.row];
        firings = select(less(row(count.slot), count.least), 0.0, firings);
      }
      expected.push_back(firings);
    }
    const std::vector<Bounds> brackets = bracket_counts(expected, span);
    const auto leaf_bounds = [&](const Node& leaf) {
      if (leaf.uses & uses::time) return Bounds{now_.id, horizon.id, true};
      if (count_of_.contains(leaf.b)) return brackets[count_of_[leaf.b]];
      return Bounds{g_.add_leaf(leaf), g_.add_leaf(leaf), net_.blocks[leaf.a].kind == Block::Kind::place};
    };
    const auto bounds_of = [&](NodeId node) { return add_bounds(g_, g_.extract(node), leaf_bounds); };
    Value most = zero_, undecided = zero_;
    std::vector<Value> ceilings;
    for (std::size_t j = 0; j < plan_.flows.size(); ++j) {
      const Bounds rate = bounds_of(step_.hazards[j].rate), ways = bounds_of(step_.hazards[j].ways);
      const Value may_fail = value(may_be_undefined(g_, g_.extract(step_.hazards[j].rate), leaf_bounds));
      undecided = either(undecided, both(may_fail, value(ways.high)));
      const Value high = value(rate.high) * value(ways.high);
      ceilings.push_back(g_.value_of(rate.high) ? high : select(value(ways.high), high, 0.0));
      const Value least_rate = rate.non_negative ? value(rate.low) : larger(value(rate.low), 0.0);
      const Value least_ways = ways.non_negative ? value(ways.low) : larger(value(ways.low), 0.0);
      floors_.push_back(kept(select(expected[j], least_rate * least_ways, 0.0), false));
    }
    for (const Value ceiling : ceilings) most = most + ceiling;
    for (const NodeId alarm : step_.alarms) undecided = either(undecided, may_hold(bounds_of(alarm)));
    for (const NodeId number : step_.steady) {
      const Bounds bounds = bounds_of(number);
      undecided = either(undecided, value(bounds.high) - value(bounds.low));
    }
    most_ = kept(most, false);
    undecided_ = kept(undecided);
    horizon_ = kept(horizon);
    plan_.bound = g_.program();
  }

  Value may_hold(const Bounds& bounds) const { return either(value(bounds.low), value(bounds.high)); }

  // The firings that are left before `max_events`, or before a count could overflow.
  Value room() const {
    std::set<Row> growing{step_.events};
    double gain = 1;
    for (const DealtFlow& flow : plan_.dealing.flows) {
      for (const auto [slot, amount] : flow.changes) {
        if (amount > 0) growing.insert(slot);
        gain = std::max(gain, amount);
      }
    }
    Value used = zero_;
    for (const Row slot : growing) used = larger(used, row(slot));
    const Value room = (zero_.like(largest_count) - used) * (1 / gain);
    return net_.max_events < infinity ? smaller(room, zero_.like(net_.max_events) - row(step_.events)) : room;
  }

  void plan_race() {
    Value certain = zero_;
    for (const Value floor : floors_) {
      certain = certain + floor;
      running_floors_.push_back(kept(certain));
    }
    const Value span = horizon_ - now_, doubt = larger(most_ - certain, 0.0);
    // A bound that is NaN makes the doubt NaN.
    const Value bounded = both(at_most(certain + doubt, net_.max_hazard), less(certain * span * 2 + 100, room()));
    const Value leaps = select(undecided_, 0.0, both(bounded, less(zero_, span)));
    const Value due = now_ + row(step_.draw.wait) / doubt, has_candidate = both(leaps, less(due, horizon_));
    const Value end = select(has_candidate, due, select(leaps, horizon_, now_));
    for (std::size_t j = 0; j < floors_.size(); ++j)
      if (plan_.flows[j].firings)
        g_.output_in(plan_.flows[j].firings, (floors_[j] * select(leaps, end - now_, NAN)).id);
    plan_.end = g_.kept(end.id);
    plan_.has_candidate = g_.kept(has_candidate.id);
    leaps_ = kept(leaps);
    doubt_ = kept(doubt);

    // The doubt grows in proportion to the span. One that a barrier has cut short says nothing of a longer one.
    const Value growth = (zero_.like(ExactLeapPlan::candidates_in_span) / (doubt * span)).apply(Op::sqrt);
    const Value fitted = smaller(span * growth, smaller(row(plan_.span) * 2, net_.until()));
    const Value waits = either(at_most(span, 0.0), value(g_.row_or(0, step_.instant)));
    next_span_ = kept(select(leaps, larger(fitted, span * 0.25), select(waits, row(plan_.span), span * 0.25)));
    plan_.race = g_.program();
  }

  std::vector<Value> rows_of_firings() const {
    std::vector<Value> firings;
    for (const Flow& flow : plan_.flows) firings.push_back(flow.firings ? row(flow.firings) : zero_);
    return firings;
  }

  void plan_fit() {
    const std::vector<Value> firings = rows_of_firings();
    Value room = zero_;
    for (auto [side, weights] : sides_) {
      const Count& count = plan_.counts[side.first];
      for (Amount& weight : weights) weight.amount = -weight.amount;
      room = smaller(room, weighted_sum(row(side.second ? count.rise : count.fall), weights, firings));
    }
    const Value worst = room.apply(Op::negate);
    plan_.excess = g_.output(select(leaps_, worst, 0.0).id);
    plan_.no_excess = g_.output(zero_.id);
    plan_.fit = g_.program();
  }

  void plan_post() {
    std::map<Row, std::vector<Amount>> by_slot;
    std::vector<Amount> all;
    auto dealt = plan_.dealing.flows.begin();
    for (std::uint32_t j = 0; j < plan_.flows.size(); ++j) {
      if (!plan_.flows[j].firings) continue;
      all.push_back({j, 1});
      if (!net_.families[dealt->instance.family].is_hidden) by_slot[step_.events].push_back({j, 1});
      for (const auto [slot, amount] : dealt->changes) by_slot[slot].push_back({j, amount});
      ++dealt;
    }
    const std::vector<Value> firings = rows_of_firings();
    const Value total = weighted_sum(zero_, all, firings);
    for (const auto& [slot, weights] : by_slot) g_.output_in(slot, weighted_sum(row(slot), weights, firings).id);

    // What the race has left of the exponential variate serves the single step.
    const Value end = row(plan_.end), wait = row(step_.draw.wait);
    const Value left = select(leaps_, larger(wait - doubt_ * (end - now_), no_wait), wait);
    g_.assign(step_.draw.wait, select(row(plan_.has_candidate), no_wait, left).id);
    g_.assign(slot::time, end.id);

    plan_.yield = g_.add_rows();
    const Value yield = row(plan_.yield) * 0.875 + (total + 1) * 0.125;
    g_.assign(plan_.yield, yield.id);
    g_.assign(plan_.span, select(less(yield, plan_.least_yield), 0.0, next_span_).id);
    if (step_.window_width) {
      const Value width = larger(next_span_, end * 0x1p-50);
      g_.assign(step_.window_width, select(leaps_, width, row(step_.window_width)).id);
      g_.assign(step_.window_start, select(leaps_, end, row(step_.window_start)).id);
      g_.assign(step_.window_end, select(leaps_, end + width, row(step_.window_end)).id);
    }
    plan_.post = g_.program();
  }

  void plan_candidate() {
    const Value has_candidate = row(plan_.has_candidate), end = row(plan_.end);
    for (std::uint32_t j = 0; j < running_floors_.size(); ++j) {
      const Row sum = step_.selection.sums + j + 1;
      if (running_floors_[j].id != zero_.id)
        g_.output_in(sum, (row(sum) - select(has_candidate, running_floors_[j], 0.0)).id);
    }
    const auto replace = [&](Row which, Value by) { g_.output_in(which, select(has_candidate, by, row(which)).id); };
    replace(slot::time, end);
    replace(step_.selection.target, row(step_.draw.uniform) * doubt_);
    for (const Row flag : step_.cut_flags) replace(flag, zero_);
    if (step_.window_start) replace(step_.window_start, end);
    plan_.candidate = g_.program();
  }

  const Net& net_;
  LaneGraph& g_;
  const SingleStep& step_;
  ExactLeapPlan plan_;
  std::map<Row, std::uint32_t> count_of_;
  const Value zero_, now_;
  // What one program leaves for the next.
  std::map<std::pair<Row, bool>, std::vector<Amount>>
      sides_;  // of a count and whether it rises: flows, and by how much
  std::vector<Value> floors_, running_floors_;
  Value most_ = zero_, undecided_ = zero_, horizon_ = zero_, leaps_ = zero_, doubt_ = zero_, next_span_ = zero_;
};

}  // namespace

std::optional<ExactLeapPlan> plan_exact_leaps(const Net& net, LaneGraph& graph, const SingleStep& step) {
  return LeapPlanner(net, graph, step).build();
}

}  // namespace clockrace
