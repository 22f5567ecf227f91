#include <clockrace/runtime/drivers/leaping/step_control.hpp>

#include <clockrace/systems/expression/value.hpp>

#include <cmath>

namespace clockrace {
namespace {

// How far a hazard may move from the step's start to its middle, unless that is worth less than so many firings.
constexpr double bend = 0.05, negligible_firings = 1e-3;
// The band that a hazard in t must keep to.
constexpr double time_band = 0.01;

// Hazards are taken at the estimated midpoint (Gillespie 2001), and as linear in time through it. A flow is critical
// (Cao, Gillespie and Petzold 2005) if one firing would change a count by more than its allowance. The critical flows
// race as in the direct method, and the first to fire ends the step. When all are critical, the method is exact.
class AdaptiveStep {
 public:
  AdaptiveStep(const Net& net, LaneGraph& graph, const std::vector<Flow>& flows, const StepInputs& inputs)
      : net_(net), g_(graph), flows_(flows), inputs_(inputs), zero_(value(graph.constant(0))), one_(zero_.like(1)) {}

  LeapStep build() {
    const std::vector<NodeId> hazards = hazards_of(flows_);
    find_allowances(hazards);
    for (std::size_t j = 0; j < flows_.size(); ++j) classify(flows_[j], inputs_.singly[j]);
    const Value time = value(g_.time()), window = value(inputs_.window), left = value(inputs_.barrier) - time;
    const Value span = smaller(smaller(one_ / pace(), window), left);
    const std::vector<NodeId> middles = at_midpoint(hazards, span);
    Value worst = zero_;
    for (std::size_t j = 0; j < hazards.size(); ++j)
      if (middles[j] != hazards[j])
        worst = larger(worst, magnitude(value(middles[j]) - value(hazards[j])) - value(hazards[j]) * bend);
    const Value steady = value(steady_until(net_, g_, hazards, (time + span).id, time_band));
    const Value shortest = value(shortest_step(net_, g_));
    // A span that is not a number counts as sound, so that the driver sees the fault in the means.
    const Value sound = select(less(shortest, span), both(steady, at_most(worst * span, negligible_firings)), 1.0);

    LeapStep step = race(hazards, middles, span, sound);
    step.end = select(less(value(step.length), left), smaller(time + value(step.length), value(inputs_.barrier)),
                      value(inputs_.barrier))
                   .id;
    step.next_window = select(sound, larger(window, span * 1.5), span / 2).id;
    return step;
  }

 private:
  // A count that something reads.
  struct Watched {
    Value count, allowance, inflow, outflow;
  };

  Value value(NodeId id) const { return {&g_, id}; }

  // Near a threshold, or where a difference nearly cancels, a small change in a count matters more. This is the factor
  // by which the operands' allowances shrink.
  Value closeness(const Node& node) const {
    const bool compares = node.op >= Op::less && node.op <= Op::not_equal;
    if (!compares && node.op != Op::subtract) return one_;
    const Value a = value(node.a), b = value(node.b);
    if (g_.value_of(a.id) == 0.0 || g_.value_of(b.id) == 0.0) return one_;
    const Value size = larger(larger(magnitude(a), magnitude(b)), 1e-300);
    return smaller(magnitude(a - b) * (compares ? 4.0 : 1.0) / size, 1.0);
  }

  void find_allowances(std::vector<NodeId> roots) {
    roots.insert(roots.end(), inputs_.watched.begin(), inputs_.watched.end());
    const std::vector<NodeId> ids = g_.reachable(roots);
    std::unordered_map<NodeId, Value> factors;
    const auto tighter = [&](Value a, Value b) { return a.id == one_.id ? b : b.id == one_.id ? a : smaller(a, b); };
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
      const Node node = g_[*id];
      if (!(node.uses & uses::marking)) continue;
      const Value own = factors.try_emplace(*id, one_).first->second;
      if (node.op == Op::load) watched_[node.b] = {value(*id), allowance(value(*id), own), zero_, zero_};
      const Value passed = arity(node.op) == 2 ? tighter(own, closeness(node)) : own;
      for (int i = 0; i < arity(node.op); ++i) {
        Value& factor = factors.try_emplace(operands(node)[i], one_).first->second;
        factor = tighter(factor, passed);
      }
    }
  }

  // A factor is NaN where a part that is not in use divides by 0.
  Value allowance(Value count, Value factor) const {
    return count * leap_turnover * select(at_most(factor, 1.0), factor, 1.0);
  }

  void classify(const Flow& flow, bool singly) {
    Value critical = singly ? one_ : zero_;
    for (const Amount& change : flow.changes)
      if (const auto found = watched_.find(change.row); found != watched_.end() && net_.whole_counts())
        critical = either(critical, less(found->second.allowance, std::abs(change.amount)));
    critical_.push_back(critical);
    const Value leaping = select(critical, 0.0, value(flow.hazard));
    for (const Amount& change : flow.changes) {
      const auto found = watched_.find(change.row);
      if (found == watched_.end()) continue;
      Value& total = change.amount > 0 ? found->second.inflow : found->second.outflow;
      total = total + leaping * std::abs(change.amount);
    }
  }

  // The reciprocal of the longest step. A real count below 1 / leap_turnover may gain a whole token, but not lose one.
  Value pace() const {
    Value fastest = zero_;
    for (const auto& entry : watched_) {
      const Watched& x = entry.second;
      const Value gain = larger(x.allowance, 1.0);
      if (net_.whole_counts()) {
        fastest = larger(fastest, larger(x.inflow, x.outflow) / gain);
      } else {
        fastest =
            larger(fastest, larger(x.inflow / gain, x.outflow / smaller(gain, larger(x.count, 1.0) * leap_turnover)));
      }
    }
    return fastest;
  }

  // Conditions on the marking keep the values that they have at the start.
  std::vector<NodeId> at_midpoint(const std::vector<NodeId>& hazards, Value span) {
    const Value half = span / 2;
    return g_.substitute(hazards, [&](NodeId id) -> std::optional<NodeId> {
      const Node node = g_[id];
      if (is_condition(node.op) && !(node.uses & uses::time)) return id;
      if (node.op != Op::load) return std::nullopt;
      if (node.b == slot::time) return (value(id) + half).id;
      const auto found = watched_.find(node.b);
      if (found == watched_.end() || (found->second.inflow.id == zero_.id && found->second.outflow.id == zero_.id))
        return id;
      return larger(value(id) + (found->second.inflow - found->second.outflow) * half, 0.0).id;
    });
  }

  // With the critical total c(s) = c0 + 2 (c1 - c0) s / span, the firing time s solves c0 s + (c1 - c0) s^2 / span = E.
  LeapStep race(const std::vector<NodeId>& hazards, const std::vector<NodeId>& middles, Value span, Value sound) {
    Value c0 = zero_, c1 = zero_;
    for (std::size_t j = 0; j < hazards.size(); ++j) {
      c0 = c0 + select(critical_[j], value(hazards[j]), 0.0);
      c1 = c1 + select(critical_[j], value(middles[j]), 0.0);
    }
    const Value draw = value(inputs_.uniform).apply(Op::log).apply(Op::negate);
    const Value fires = both(sound, less(draw, c1 * span));
    const Value root = larger(c0 * c0 + (c1 - c0) * draw * 4.0 / span, 0.0).apply(Op::sqrt);
    const Value length = select(fires, smaller(draw * 2.0 / (c0 + root), span), select(sound, span, 0.0));
    const Value reach = length / span;
    Value running = zero_;
    LeapStep step{.length = length.id, .critical = fires.id, .critical_hazard = select(sound, larger(c0, c1), 0.0).id};
    for (std::size_t j = 0; j < hazards.size(); ++j) {
      const Value start = value(hazards[j]);
      const Value rise = middles[j] == hazards[j] ? zero_ : (value(middles[j]) - start) * reach, average = start + rise;
      step.means.push_back(select(critical_[j], 0.0, select(sound, average * length, 0.0)).id);
      running = running + select(critical_[j], rise.id == zero_.id ? start : larger(average + rise, 0.0), 0.0);
      step.weights.push_back(running.id);
    }
    return step;
  }

  const Net& net_;
  LaneGraph& g_;
  const std::vector<Flow>& flows_;
  const StepInputs& inputs_;
  Value zero_, one_;
  std::map<Row, Watched> watched_;
  std::vector<Value> critical_;
};

}  // namespace

std::vector<NodeId> hazards_of(const std::vector<Flow>& flows) {
  std::vector<NodeId> hazards;
  for (const Flow& flow : flows) hazards.push_back(flow.hazard);
  return hazards;
}

NodeId shortest_step(const Net& net, LaneGraph& graph) {
  return ((Value{&graph, graph.time()} + net.until() * 1e-9) * 1e-14).id;
}

LeapStep adaptive_step(const Net& net, LaneGraph& graph, const std::vector<Flow>& flows, const StepInputs& inputs) {
  return AdaptiveStep(net, graph, flows, inputs).build();
}

}  // namespace clockrace
