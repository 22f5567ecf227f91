#include <clockrace/runtime/drivers/leaping/capped_step.hpp>

#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/value.hpp>

#include <set>

namespace clockrace {
namespace {

// dt is too long for a place that would turn over more than this share of its tokens. Euler's step would then lose its
// accuracy, and soon its stability. The margin lets a rate of 5 have a step of 0.1.
constexpr double most_turnover = 0.50001;
// A shortened step aims much lower. Otherwise every dt that is too long would give one and the same large bias, and
// halving it would not show that.
constexpr double short_turnover = 0.05;
// A step may run past a threshold for this share of dt.
constexpr double most_overrun = 1.0 / 32;
// A hazard in t may move by this share of itself within a step, or by what is worth so few firings.
constexpr double time_band = 0.1, negligible_firings = 1e-7;

// Moves a factor inside a hazard, to the part that most instances share, so that a mean costs one operation.
NodeId scaled(Graph& g, NodeId hazard, NodeId factor) {
  const Node node = g[hazard];
  if (node.op == Op::select && g.value_of(node.c) == 0.0)
    return g.make(Op::select, node.a, scaled(g, node.b, factor), node.c);
  if (node.op != Op::multiply) return g.make(Op::multiply, hazard, factor);
  const bool first = !(g[node.a].uses & uses::marking) || (g[node.b].op == Op::load && g[node.a].op != Op::load);
  return g.make(Op::multiply, g.make(Op::multiply, first ? node.a : node.b, factor), first ? node.b : node.a);
}

// The hazard over a count, if the count is one of its factors.
std::optional<NodeId> per_token(Graph& g, NodeId hazard, Row place) {
  const Node node = g[hazard];
  if (node.op == Op::load && node.b == place) return g.constant(1);
  if (node.op == Op::checked) return per_token(g, node.a, place);
  if (node.op == Op::select && g.value_of(node.c) == 0.0) {
    const std::optional<NodeId> rest = per_token(g, node.b, place);
    return rest ? g.make(Op::select, per_token(g, node.a, place).value_or(node.a), *rest, node.c) : rest;
  }
  if (node.op != Op::multiply && node.op != Op::divide) return std::nullopt;
  if (const std::optional<NodeId> rest = per_token(g, node.a, place)) return g.make(node.op, *rest, node.b);
  const std::optional<NodeId> rest = node.op == Op::multiply ? per_token(g, node.b, place) : std::nullopt;
  return rest ? g.make(Op::multiply, node.a, *rest) : rest;
}

// The one factor of a hazard that uses t, which many hazards may share.
NodeId timed_factor(const Graph& g, NodeId hazard) {
  const Node node = g[hazard];
  const auto timed = [&](NodeId id) { return (g[id].uses & uses::time) != 0; };
  if (node.op == Op::select && !timed(node.a) && g.value_of(node.c) == 0.0) return timed_factor(g, node.b);
  if (node.op == Op::multiply && !timed(node.a)) return timed_factor(g, node.b);
  if (node.op == Op::checked || ((node.op == Op::multiply || node.op == Op::divide) && !timed(node.b)))
    return timed_factor(g, node.a);
  return hazard;
}

std::vector<NodeId> hazards_at_middle(LaneGraph& g, const std::vector<Flow>& flows, Value length) {
  const NodeId time = g.time(), middle = (Value{&g, time} + length / 2).id;
  return g.substitute(hazards_of(flows), [&](NodeId id) -> std::optional<NodeId> {
    if (id == time) return middle;
    return g[id].uses & uses::time ? std::nullopt : std::optional(id);
  });
}

class ReviewPlanner {
 public:
  ReviewPlanner(const Net& net, LaneGraph& graph, const std::vector<Flow>& flows, const std::vector<Row>& means,
                const LeapStep& step)
      : net_(net),
        g_(graph),
        flows_(flows),
        means_(means),
        longest_(longest_step(net)),
        zero_(value(graph.constant(0))),
        length_(value(step.length)),
        middles_(hazards_at_middle(graph, flows, length_)) {
    for (std::size_t j = 0; j < flows.size(); ++j) {
      for (const Amount& change : flows[j].changes) {
        Value& end = ends_.try_emplace(change.row, count(change.row)).first->second;
        end = end + value(g_.row(means[j])) * change.amount;
        if (change.amount > 0) fed_.insert(change.row);
      }
    }
  }

  std::optional<StepReview> build(Row cap) {
    const Value pace = fastest_pace(), in_time = time_excess(), to_threshold = length_to_threshold();
    if (pace.id == zero_.id && in_time.id == zero_.id && to_threshold.id == length_.id) return std::nullopt;
    const Value excess = larger(larger(turnover_excess(pace), in_time), length_ - to_threshold);
    StepReview plan;
    plan.excess = g_.output(excess.id, false);
    plan.allowed = g_.output(g_.constant(std::numeric_limits<double>::min()));
    const Row pace_row = g_.output(pace.id, false);
    plan.screen = g_.program();

    // The bounds have a program of their own, since all that a condition reads is computed by the slower, exact forms.
    const Row roughness = g_.output(time_roughness().id, false);
    plan.bounds = g_.program();

    const Value for_time = select(at_most(value(g_.row(roughness)), 0.0), length_, length_ / 2);
    const Value shorter = smaller(smaller(length_for(value(g_.row(pace_row))), for_time), to_threshold);
    const Value cleared = less(value(g_.row(plan.excess)), value(g_.row(plan.allowed)));
    const Value possible = less(value(shortest_step(net_, g_)), length_);
    const Value shortened = both(both(value(g_.no(cleared.id)), possible), less(shorter, length_));
    plan.shortened = g_.output(shortened.id);
    g_.assign(cap, select(shortened, shorter, value(g_.row(cap))).id);
    plan.review = g_.program();
    return plan;
  }

 private:
  Value value(NodeId id) const { return {&g_, id}; }

  Value count(Row row) { return value(g_.load(0, row, uses::marking)); }

  // The roots with each count replaced by some function of it, and of its expected value at the step's end.
  template <class Move>
  std::vector<NodeId> moved(std::vector<NodeId> roots, Move move) {
    return g_.substitute(std::move(roots), [&](NodeId id) -> std::optional<NodeId> {
      const auto end = g_[id].op == Op::load ? ends_.find(g_[id].b) : ends_.end();
      if (end == ends_.end()) return std::nullopt;
      return move(value(id), end->second).id;
    });
  }

  // For each place, the rates at which one of its tokens leaves, and breeds.
  std::map<Row, std::pair<Value, Value>> token_rates() {
    std::map<Row, std::pair<Value, Value>> rates;
    for (std::size_t j = 0; j < flows_.size(); ++j) {
      for (const Amount& change : flows_[j].changes) {
        auto& [leaves, breeds] = rates.try_emplace(change.row, zero_, zero_).first->second;
        const std::optional<NodeId> rate = per_token(g_, middles_[j], change.row);
        if (change.amount < 0) {
          leaves =
              leaves + (rate ? value(*rate) : value(middles_[j]) / larger(count(change.row), 1.0)) * -change.amount;
        } else if (rate) {
          breeds = breeds + value(*rate) * change.amount;
        }
      }
    }
    return rates;
  }

  // The highest of those rates, among the places that hold tokens. The tokens that the step would bring count too,
  // since a place may fill within it. A constant rate that suits dt costs nothing, and places with one rate share its
  // cost.
  Value fastest_pace() {
    std::map<NodeId, Value> tokens_by_rate;
    for (const auto& [row, rates] : token_rates()) {
      for (const Value rate : {rates.first, rates.second}) {
        if (g_.value_of(rate.id).value_or(infinity) * longest_ <= most_turnover) continue;
        Value& tokens = tokens_by_rate.try_emplace(rate.id, zero_).first->second;
        tokens = tokens + count(row);
      }
    }
    Value fastest = zero_;
    for (const auto& [rate, tokens] : tokens_by_rate) fastest = larger(fastest, select(tokens, value(rate), 0.0));
    const auto filled = [&](Value x, Value end) { return fed_.contains(g_[x.id].b) ? larger(x, end) : x; };
    return value(moved({fastest.id}, filled)[0]);
  }

  Value turnover_excess(Value pace) const {
    return smaller(pace * longest_ - most_turnover, pace * length_ - 1.2 * short_turnover);
  }

  // The pace is a forecast that improves as the step shrinks, so one try cuts it by 16 at most. It is NaN where the
  // forecast leaves the domain of a rate, which a much shorter step may avoid.
  Value length_for(Value pace) const {
    const Value least = length_ / 16, excess = turnover_excess(pace);
    const Value if_undefined = select(less(length_, longest_ / 1000), length_, least);
    const Value if_too_long =
        select(less(zero_, excess), larger(zero_.like(short_turnover) / pace, least), if_undefined);
    return select(at_most(excess, 0.0), length_, if_too_long);
  }

  // The differences of the two sides, for the comparisons of counts in guards and in `stop`.
  std::vector<NodeId> threshold_gaps() {
    std::vector<NodeId> conditions{g_.instance_or(0, net_.stop, 0)}, gaps;
    for (const Family& family : net_.families)
      for (std::uint32_t row = 0; (family.guard.uses() & uses::marking) && row < family.rows; ++row)
        if (family.timing != Timing::at) conditions.push_back(g_.instance(family.guard, row));
    for (const NodeId id : g_.reachable(conditions)) {
      const Node node = g_[id];
      const bool compares = node.op >= Op::less && node.op <= Op::not_equal && !is_condition(g_[node.a].op);
      // Whether a place is empty is a matter of its turnover.
      const auto tests_empty = [&](NodeId a, NodeId b) { return g_[a].op == Op::load && g_.value_of(b) == 0.0; };
      if (compares && (node.uses & uses::marking) && !tests_empty(node.a, node.b) && !tests_empty(node.b, node.a))
        gaps.push_back((value(node.a) - value(node.b)).id);
    }
    return gaps;
  }

  // The length that ends the step just past the first threshold that its mean firings would cross. They are rounded, so
  // that a count which rests on a threshold does not shorten every step.
  Value length_to_threshold() {
    const std::vector<NodeId> starts = threshold_gaps();
    const std::vector<NodeId> ends =
        moved(starts, [](Value x, Value end) { return larger(x + (end - x + 0.5).apply(Op::floor), 0.0); });
    const double overrun = most_overrun * longest_;
    Value length = length_;
    for (std::size_t k = 0; k < starts.size(); ++k) {
      if (starts[k] == ends[k]) continue;
      const Value start = value(starts[k]), until = length_ * (start / (start - value(ends[k])));
      const Value overruns = both(at_most(zero_, until), less(until + overrun, length_));
      length = smaller(length, select(overruns, until + overrun / 2, length_));
    }
    return length;
  }

  struct Band {
    Value low, width;
  };

  // Between two shares of the step. Its ends are left out by a rounding error, so that a switch at one costs nothing.
  Band band_of(NodeId hazard, double from, double to) {
    const Value time = value(g_.time()), inset = (time + length_) * 1e-13, inner = larger(length_ - inset * 2, 0.0);
    const Bounds window{(time + inset + inner * from).id, (time + inset + inner * to).id, true};
    const Bounds bounds = add_bounds(g_, g_.extract(hazard), [&](const Node& leaf) {
      const NodeId id = g_.add_leaf(leaf);
      return leaf.uses & uses::time ? window : Bounds{id, id, net_.blocks[leaf.a].kind == Block::Kind::place};
    });
    return {magnitude(value(bounds.low)), value(bounds.high) - value(bounds.low)};
  }

  // It is positive if some hazard may leave its band.
  Value time_excess() {
    std::set<NodeId> factors;
    for (const Flow& flow : flows_)
      if (g_[flow.hazard].uses & uses::time) factors.insert(timed_factor(g_, flow.hazard));
    Value excess = zero_;
    for (const NodeId factor : factors) {
      const Band band = band_of(factor, 0, 1);
      excess = larger(excess, band.width - band.low * time_band);
    }
    return excess;
  }

  // It is positive, or NaN, unless each hazard's value at the middle stands for the step. One that leaves its band may
  // do so along a slope, as it does near 0. Then each half of the step has about half of its rise, whereas a jump or
  // pulse is all in one. And the slope must be nearly straight: the midpoint rule is out by a sixth of the second
  // difference.
  Value time_roughness() {
    Value worst = zero_;
    for (std::size_t j = 0; j < flows_.size(); ++j) {
      const NodeId hazard = flows_[j].hazard;
      if (!(g_[hazard].uses & uses::time)) continue;
      const Band whole = band_of(hazard, 0, 1);
      const Value steeper = larger(band_of(hazard, 0, 0.5).width, band_of(hazard, 0.5, 1).width);
      const Value bend = band_of(hazard, 0, 0).low + band_of(hazard, 1, 1).low - value(middles_[j]) * 2;
      const Value uneven = larger(steeper - whole.width * 0.7, magnitude(bend) / 6 - whole.width * 0.02);
      const Value strays = (whole.width - whole.low * time_band) * length_ - negligible_firings;
      // The driver reports a mean that is not a number.
      const Value mean = value(g_.row(means_[j])), defined = mean.apply(Op::equal, mean);
      worst = larger(worst, select(defined, smaller(strays, uneven), 0.0));
    }
    return worst;
  }

  const Net& net_;
  LaneGraph& g_;
  const std::vector<Flow>& flows_;
  const std::vector<Row>& means_;
  double longest_;
  Value zero_, length_;
  std::vector<NodeId> middles_;  // beside the flows
  std::map<Row, Value> ends_;    // the expected count of each row at the step's end
  std::set<Row> fed_;            // the rows that some flow raises
};

}  // namespace

double longest_step(const Net& net) {
  double last = 0, widest_gap = 0;
  for (const double time : net.layout.times) widest_gap = std::max(widest_gap, time - std::exchange(last, time));
  return std::min(net.dt, widest_gap);
}

LeapStep capped_step(LaneGraph& g, const std::vector<Flow>& flows, NodeId barrier_id, NodeId cap_id) {
  const Value time{&g, g.time()}, barrier{&g, barrier_id}, cap{&g, cap_id};
  // Ten steps of 0.1 must not leave a sliver for an eleventh.
  const Value falls_short = less(time + cap * (1 + 1e-6), barrier), length = select(falls_short, cap, barrier - time);
  LeapStep step{length.id, select(falls_short, time + cap, barrier).id, hazards_at_middle(g, flows, length)};
  for (NodeId& mean : step.means) mean = scaled(g, mean, length.id);
  step.critical_hazard = g.constant(0);
  return step;
}

NodeId relaxed_cap(const Net& net, LaneGraph& graph, NodeId cap) {
  return smaller(Value{&graph, cap} * 4, longest_step(net)).id;
}

std::optional<StepReview> plan_review(const Net& net, LaneGraph& graph, const std::vector<Flow>& flows,
                                      const std::vector<Row>& means, const LeapStep& step, Row cap) {
  return ReviewPlanner(net, graph, flows, means, step).build(cap);
}

}  // namespace clockrace
