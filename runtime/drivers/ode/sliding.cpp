#include <clockrace/runtime/drivers/ode/sliding.hpp>

#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/value.hpp>

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace clockrace {
namespace {

// Rewrites formulas so that a condition is a number from 0 to 1, and an `if` mixes its branches by it.
class BandWriter {
 public:
  BandWriter(const Net& net, LaneGraph& graph, FlowNet& flows, SlidingPlan& plan)
      : net_(net), g_(graph), flows_(flows), plan_(plan) {}

  std::vector<NodeId> rewrite(std::vector<NodeId> roots, const std::vector<NodeId>& written) {
    for (const NodeId id : g_.reachable(roots)) {
      const Node node = g_[id];
      if (arity(node.op) > 0 && (node.uses & uses::marking))
        rewritten_[id] = rewrite(id, node, std::ranges::binary_search(written, id)).id;
    }
    for (NodeId& root : roots) root = operand(root).id;
    return roots;
  }

 private:
  Value value(NodeId id) { return {&g_, id}; }
  Value operand(NodeId id) { return value(rewritten_.contains(id) ? rewritten_[id] : id); }
  Value truth(NodeId id) {
    return graded_.contains(id) ? operand(id) : operand(id).apply(Op::not_equal, value(g_.constant(0)));
  }

  Value rewrite(NodeId id, const Node& node, bool is_written) {
    const Value a = operand(node.a), b = arity(node.op) > 1 ? operand(node.b) : a, one = a.like(1);
    const auto graded = [&](Value x) {
      graded_.insert(id);
      return x;
    };
    const bool a_graded = graded_.contains(node.a), compares = node.op == Op::less || node.op == Op::less_equal;
    if (is_written && compares) return graded(ramp(node.op, a, b, value(node.b) - value(node.a)));
    if (is_written && (node.op == Op::floor || node.op == Op::ceil)) {
      const Value nearest = (value(node.a) + 0.5).apply(Op::floor), gap = value(node.a) - nearest;
      return node.op == Op::floor ? nearest - one + ramp(Op::less_equal, nearest, a, gap)
                                  : nearest + ramp(Op::less, nearest, a, gap);
    }
    if ((node.op == Op::both || node.op == Op::either) && (a_graded || graded_.contains(node.b)))
      return graded(truth(node.a).apply(node.op == Op::both ? Op::min : Op::max, truth(node.b)));
    if ((node.op == Op::equal || node.op == Op::not_equal) && a_graded && g_.value_of(node.b) == 0.0)
      return graded(node.op == Op::equal ? one - a : a);
    const Value c = arity(node.op) > 2 ? operand(node.c) : a;
    if (node.op == Op::select && a_graded) return select(less(a, one), select(a, c + a * (b - c), c), b);
    return value(g_.remake(node, a.id, b.id, c.id));
  }

  // The band is as wide as a hundred times the solver's errors could make the gap.
  Value ramp(Op comparison, Value a, Value b, Value gap) {
    constexpr double floor_share = 1e-3;  // of a variable's unit
    const double share = std::min(100 * net_.tolerance, 1e-3);
    const Bounds blurred = add_bounds(g_, g_.extract(gap.id), [&](const Node& leaf) {
      const Value x = value(g_.add_leaf(leaf));
      if (!(leaf.uses & uses::marking)) return Bounds{x.id, x.id};
      const Value error = (magnitude(x) + value(flows_.unit_of(x.id)) * floor_share) * share;
      return Bounds{(x - error).id, (x + error).id};
    });
    const Value band = (value(blurred.high) - value(blurred.low)) / 2;
    plan_.thresholds.push_back({g_.output(gap.id), g_.output(band.id), g_.add_rows()});
    const Value steepness = value(g_.row(plan_.thresholds.back().steepness));
    const Value across = (b - a) * steepness + (comparison == Op::less ? 0.0 : 1.0);
    return select(steepness, smaller(larger(across, 0.0), 1.0), a.apply(comparison, b));
  }

  const Net& net_;
  LaneGraph& g_;
  FlowNet& flows_;
  SlidingPlan& plan_;
  std::unordered_map<NodeId, NodeId> rewritten_;
  std::unordered_set<NodeId> graded_;  // the conditions that have become numbers
};

}  // namespace

std::vector<NodeId> SlidingPlan::add_bands(const Net& net, LaneGraph& g, FlowNet& flows,
                                           const std::vector<NodeId>& fluxes, const std::vector<NodeId>& written) {
  const std::vector<NodeId> parts = g.reachable(written);
  const auto jumps_in_state = [&](NodeId id) { return has_jumps(g[id]) && (g[id].uses & uses::marking); };
  if (std::ranges::none_of(parts, jumps_in_state)) return fluxes;
  std::vector<NodeId> banded = BandWriter(net, g, flows, *this).rewrite(fluxes, parts);
  measure = g.program();
  return banded;
}

void Sliding::start() {
  for (const SlidingPlan::Threshold& threshold : plan_.thresholds) row(threshold.steepness) = 0;
  steps_near_.assign(plan_.thresholds.size(), 0);
  steps_ = 0;
}

// It takes the solver some tens of steps to cross a jump. Far from all, it is enough to look now and then.
bool Sliding::review() {
  constexpr std::size_t steps_of_chatter = 200, steps_between_looks = 50;
  constexpr double slack = 2;
  const bool any_near = std::ranges::any_of(steps_near_, [](std::size_t steps) { return steps > 0; });
  if (!any_near && ++steps_ % steps_between_looks != 0) return false;
  table_.run(plan_.measure);
  bool changed = false;
  for (std::size_t k = 0; k < steps_near_.size(); ++k) {
    const double band = row(plan_.thresholds[k].band);
    double& steepness = row(plan_.thresholds[k].steepness);
    const double in_use = steepness > 0 ? 1 / steepness : 0;
    const bool near = std::isnormal(band) && std::abs(row(plan_.thresholds[k].gap)) <= slack * std::max(band, in_use);
    steps_near_[k] = near ? steps_near_[k] + 1 : 0;
    const double wanted = steps_near_[k] >= steps_of_chatter ? 1 / band : 0;
    if (wanted <= slack * steepness && steepness <= slack * wanted) continue;
    steepness = wanted;
    changed = true;
  }
  return changed;
}

}  // namespace clockrace
