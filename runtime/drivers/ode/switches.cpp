#include <clockrace/runtime/drivers/ode/switches.hpp>

#include <clockrace/systems/expression/bounds.hpp>

#include <algorithm>
#include <cmath>
#include <set>

namespace clockrace {
namespace {

// Each group has its number of harmless changes.
using Groups = std::map<std::vector<NodeId>, double>;

SwitchPlan plan_groups(LaneGraph& g, const Groups& groups) {
  SwitchPlan plan;
  std::map<NodeId, std::size_t> positions;
  for (const auto& [group, harmless_changes] : groups) {
    std::vector<std::size_t>& members = plan.groups.emplace_back(SwitchPlan::Group{{}, harmless_changes}).members;
    for (const NodeId id : group) {
      const auto [entry, added] = positions.try_emplace(id, plan.rows.size());
      if (added) plan.rows.push_back(g.output(id));
      members.push_back(entry->second);
    }
  }
  plan.program = g.program();
  return plan;
}

}  // namespace

std::vector<NodeId> switches_under(Graph& g, std::vector<NodeId> roots, Uses moving) {
  std::set<NodeId> switches;
  for (const NodeId id : g.reachable(std::move(roots))) {
    const Node node = g[id];
    if (!(node.uses & moving) || !has_jumps(node) || node.op == Op::both || node.op == Op::either) continue;
    if (!is_condition(node.op)) {
      switches.insert(id);
    } else if (!is_condition(g[node.a].op)) {
      if (node.op != Op::less_equal) switches.insert(g.make(Op::less, node.a, node.b));
      if (node.op != Op::less) switches.insert(g.make(Op::less, node.b, node.a));
    }
  }
  return {switches.begin(), switches.end()};
}

SwitchPlan plan_conditions(LaneGraph& g, const std::vector<NodeId>& conditions) {
  std::vector<NodeId> all = switches_under(g, conditions, uses::marking);
  std::ranges::copy_if(conditions, std::back_inserter(all), [&](NodeId id) { return g[id].uses & uses::marking; });
  return plan_groups(g, {{all, 0}});
}

SwitchPlan plan_windows(LaneGraph& g, const std::vector<NodeId>& rates, const std::vector<NodeId>& counters) {
  Groups groups{{counters, 0}};
  if (switches_under(g, rates, uses::marking).empty()) return plan_groups(g, groups);
  for (const NodeId rate : rates) {
    std::vector<NodeId> own = switches_under(g, {rate}, uses::marking);
    if (own.size() > 1 || (own.size() == 1 && !is_condition(g[own[0]].op))) groups.emplace(std::move(own), 1);
  }
  return plan_groups(g, groups);
}

SwitchPlan plan_signs(LaneGraph& g, const std::vector<NodeId>& quotients) {
  std::vector<NodeId> signs;
  for (const NodeId id : quotients) signs.push_back(g.make(Op::less, g[id].b, g.constant(0)));
  return plan_groups(g, {{signs, 0}});
}

void SwitchWatch::note() {
  table_.run(plan_.program);
  for (std::size_t k = 0; k < noted_.size(); ++k) noted_[k] = table_.rows()[plan_.rows[k]];
}

double SwitchWatch::change(std::size_t which) const {
  const double size = std::abs(table_.rows()[plan_.rows[which]] - noted_[which]);
  return std::isnan(size) ? 0 : size;
}

bool SwitchWatch::passed_any() {
  table_.run(plan_.program);
  passed_.clear();
  for (const auto& [group, harmless_changes] : plan_.groups) {
    double changes = 0;
    for (const std::size_t k : group) changes += change(k);
    if (changes > harmless_changes) passed_.insert(passed_.end(), group.begin(), group.end());
  }
  return !passed_.empty();
}

bool SwitchWatch::passed_first() {
  table_.run(plan_.program);
  return std::ranges::any_of(passed_, [&](std::size_t k) { return change(k) > 0; });
}

}  // namespace clockrace
