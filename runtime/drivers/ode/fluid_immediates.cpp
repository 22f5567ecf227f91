#include <clockrace/runtime/drivers/ode/fluid_immediates.hpp>

#include <clockrace/runtime/drivers/flows/mean_effect.hpp>
#include <clockrace/systems/expression/value.hpp>

#include <algorithm>
#include <set>

namespace clockrace {
namespace {

// What is left in the input is about this share of all that passes through it.
constexpr double trace = 1e-11;

using Takers = std::map<Row, std::vector<std::size_t>>;  // for each place, the immediates that take from it

// A transition that is fed through a place which its guard reads lowers that guard, so it fires at separate times.
bool guard_reads(const Net& net, LaneGraph& g, Instance instance, Row place) {
  const std::vector<NodeId> read = g.reachable({g.instance_or(1, net.families[instance.family].guard, instance.row)});
  return std::any_of(read.begin(), read.end(), [&](NodeId id) { return g[id].op == Op::load && g[id].b == place; });
}

void mark_fluid(const Net& net, LaneGraph& g, const FlowNet& flows, const Takers& takers, InstantPlan& instant) {
  std::vector<Row> fed;
  const auto feed = [&](Instance instance) {
    const Family& family = net.families[instance.family];
    for (const Arc& arc : family.arcs)
      if (arc.change[instance.row] > 0) fed.push_back(arc.place[instance.row]);
    if (!family.actions.empty())
      for (const auto& entry : mean_effect(net, g, instance)) fed.push_back(entry.first);
  };
  for (const Flow& flow : flows.flows) feed(flow.instance);
  for (std::size_t next = 0; next < fed.size(); ++next) {
    const auto found = takers.find(fed[next]);
    if (found == takers.end()) continue;
    for (const std::size_t k : found->second) {
      if (instant.fluid[k] || guard_reads(net, g, instant.immediates[k], found->first)) continue;
      instant.fluid[k] = true;
      feed(instant.immediates[k]);
    }
  }
}

bool needs(const Family& family, std::uint32_t row, Row place) {
  return std::any_of(family.arcs.begin(), family.arcs.end(),
                     [&](const Arc& arc) { return arc.need[row] > 0 && arc.place[row] == place; });
}

Value weight_of(const Net& net, LaneGraph& g, Instance instance) {
  return {&g, g.instance_or(1, net.families[instance.family].weight, instance.row)};
}

// From 0 to 1: whether `rival` is ready, given that the inputs that it shares with `own` are present, and has a
// priority that is in this relation to that of `own`.
Value contends(const Net& net, LaneGraph& g, FlowNet& flows, Instance rival, Instance own, Op relation, NodeId blur) {
  const Family &theirs = net.families[rival.family], &ours = net.families[own.family];
  const Value priority{&g, g.instance_or(0, ours.priority, own.row)};
  const Value ranks = priority.apply(relation, {&g, g.instance_or(0, theirs.priority, rival.row)});
  NodeId ready = flows.guarded(rival, both(ranks, weight_of(net, g, rival)).id, blur);
  for (const Arc& arc : theirs.arcs)
    if (arc.need[rival.row] > 0 && !needs(ours, own.row, arc.place[rival.row]))
      ready = flows.when(g.make(Op::less, g.constant(0), g.tokens(arc, rival.row)), ready, blur);
  return {&g, ready};
}

}  // namespace

void add_fluid_immediates(const Net& net, LaneGraph& g, FlowNet& flows, InstantPlan& instant) {
  Takers takers;
  for (std::size_t k = 0; k < instant.immediates.size(); ++k)
    for (const Arc& arc : net.families[instant.immediates[k].family].arcs)
      if (arc.change[instant.immediates[k].row] < 0) takers[arc.place[instant.immediates[k].row]].push_back(k);
  if (takers.empty()) return;
  mark_fluid(net, g, flows, takers, instant);
  for (std::size_t k = 0; k < instant.immediates.size(); ++k) {
    if (!instant.fluid[k]) continue;
    const Instance own = instant.immediates[k];
    const Family& family = net.families[own.family];
    const Value weight = weight_of(net, g, own);
    Value hazard = weight.like(1 / (trace * net.until()));
    std::optional<Value> scarcest;
    std::set<std::size_t> rivals;
    for (const Arc& arc : family.arcs) {
      const Value tokens{&g, g.tokens(arc, own.row)};
      if (arc.change[own.row] < 0) {
        scarcest = scarcest ? smaller(*scarcest, tokens) : tokens;
        rivals.insert(takers[arc.place[own.row]].begin(), takers[arc.place[own.row]].end());
      } else if (arc.need[own.row] > 0) {
        hazard.id = flows.when(less(tokens.like(0), tokens).id, hazard.id);
      }
    }
    // The trace in another place must count as nothing, whatever the size of the flows.
    const NodeId blur = smaller(magnitude(*scarcest) * 10.0, 0.01).id;
    // Only the ratios of weights matter, so each is taken as a share of the largest that it competes with.
    Value heaviest = weight;
    for (const std::size_t other : rivals) {
      if (other == k) continue;
      const Instance rival = instant.immediates[other];
      hazard = hazard * (hazard.like(1) - contends(net, g, flows, rival, own, Op::less, blur));
      if (const Value theirs = weight_of(net, g, rival); theirs.id != weight.id)
        heaviest = larger(heaviest, theirs * contends(net, g, flows, rival, own, Op::equal, blur));
    }
    hazard = hazard * select(weight, weight.apply(Op::checked) / heaviest, 0.0);
    flows.add(own, flows.guarded(own, (hazard * *scarcest).id, blur));
  }
}

}  // namespace clockrace
