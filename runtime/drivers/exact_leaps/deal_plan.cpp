#include <clockrace/runtime/drivers/exact_leaps/deal_plan.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/value.hpp>
#include <clockrace/systems/firing/firing.hpp>

#include <set>

namespace clockrace {
namespace {

bool is_linear(const Graph& g, NodeId integrand) {
  const auto moves = [&](NodeId id) { return (g[id].uses & uses::marking) != 0; };
  return std::ranges::all_of(g.reachable({integrand}), [&](NodeId id) {
    const Node& node = g[id];
    if (!moves(id)) return true;
    if (node.op == Op::multiply) return !moves(node.a) || !moves(node.b);
    if (node.op == Op::divide) return !moves(node.b);
    return node.op == Op::load || node.op == Op::add || node.op == Op::subtract || node.op == Op::negate;
  });
}

// With these counts, and all others 0.
NodeId at_counts(Graph& g, NodeId integrand, const std::vector<Amount>& counts) {
  return g.substitute({integrand}, [&](NodeId id) -> std::optional<NodeId> {
    if (g[id].op != Op::load || !(g[id].uses & uses::marking)) return std::nullopt;
    const auto found = std::ranges::find(counts, g[id].b, &Amount::row);
    return g.constant(found == counts.end() ? 0 : found->amount);
  })[0];
}

DealPlan::Linear plan_linear(Graph& g, const LaneIntegral& integral, const std::vector<DealtFlow>& flows) {
  DealPlan::Linear linear{integral.slot, g.extract(integral.body)};
  const NodeId origin = at_counts(g, integral.body, {});
  for (std::uint32_t j = 0; j < flows.size(); ++j)
    if (const NodeId after = at_counts(g, integral.body, flows[j].changes); after != origin)
      linear.slopes.emplace_back(j, g.extract(g.make(Op::subtract, after, origin)));
  return linear;
}

NodeId jump_of(const Net& net, LaneGraph& g, const DealPlan& plan, std::uint32_t functional) {
  const Value flow{&g, g.row(plan.flow)};
  Value jump = flow.like(0);
  for (std::uint32_t j = 0; j < plan.flows.size(); ++j) {
    const Instance instance = plan.flows[j].instance;
    for (const HazardTerm& term : net.families[instance.family].terms)
      if (term.functional == functional)
        jump = select(flow.apply(Op::equal, flow.like(j)), Value{&g, g.rate(term.jump, instance.row)}, jump);
  }
  return jump.id;
}

void list_inputs(const Graph& g, const std::vector<NodeId>& roots, DealPlan& plan) {
  std::set<Row> slots;
  for (const NodeId id : g.reachable(roots))
    if (g[id].op == Op::load && g[id].b != slot::time && g[id].b != plan.flow) slots.insert(g[id].b);
  for (const Row slot : slots) {
    DealPlan::Input& input = plan.inputs.emplace_back(DealPlan::Input{slot});
    for (std::size_t j = 0; j < plan.flows.size(); ++j) {
      const auto found = std::ranges::find(plan.flows[j].changes, slot, &Amount::row);
      if (found == plan.flows[j].changes.end()) continue;
      input.changes.resize(plan.flows.size() + 1);
      input.changes[j] = found->amount;
    }
  }
}

}  // namespace

void plan_dealing(const Net& net, Graph& graph, const std::vector<LaneIntegral>& integrals, DealPlan& plan) {
  LaneGraph own(net);
  plan.flow = own.add_rows();
  std::vector<NodeId> roots;
  for (const LaneIntegral& integral : integrals) {
    if (integral.since > 0) plan.warmed.push_back(integral.slot);
    if (integral.in_time) {
      plan.in_time.push_back(integral);
    } else if (is_linear(graph, integral.body)) {
      plan.linear.push_back(plan_linear(graph, integral, plan.flows));
    } else {
      roots.push_back(own.add(graph.extract(integral.body)));
      plan.integrands.emplace_back(integral.slot, own.output(roots.back(), false));
    }
  }
  for (std::uint32_t functional = 0; functional < net.functionals; ++functional) {
    roots.push_back(jump_of(net, own, plan, functional));
    if (own.value_of(roots.back()) != 0.0)
      plan.jumps.emplace_back(net.first_functional + functional, own.output(roots.back(), false));
  }
  list_inputs(own, roots, plan);
  plan.program = own.program();
  plan.layout = own.layout;
}

}  // namespace clockrace
