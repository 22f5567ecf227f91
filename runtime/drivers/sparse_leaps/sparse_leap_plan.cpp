#include <clockrace/runtime/drivers/sparse_leaps/sparse_leap_plan.hpp>

#include <clockrace/runtime/drivers/sparse_leaps/leap_scope.hpp>
#include <clockrace/systems/expression/value.hpp>
#include <clockrace/systems/samplers/brackets.hpp>

namespace clockrace {
namespace {

// Writes the programs for one family's rows.
class Programs {
 public:
  Programs(const Net& net, const SparsePlan& plan, std::uint32_t rows) : net_(net), plan_(plan), rows_(rows) {}

  ColumnProgram hazards(const Family& family) {
    const Value rate = select(value_or(1, family.guard), value_or(0, family.rate), 0.0);
    return program({hazard(rate, family, family.mass_action, 0)});
  }

  // The sparse plan bounds the rates already.
  ColumnProgram hazard_bounds(const Family& family, const FamilyPlan& own) {
    const Value most = value_or(0, own.safe_bound), least = own.floor.empty() ? most : value_or(0, own.floor);
    return program({hazard(larger(least, 0.0), family, own.mass_action, plan_.slots),
                    hazard(most, family, own.mass_action, 2 * plan_.slots)});
  }

  ColumnProgram values(const Formula& body) { return program({value_or(0, body)}, true); }
  ColumnProgram bounds(const Formula& body) {
    const Bounds range = bounds_of(body);
    return program({value(range.low), value(range.high)}, true);
  }

  ColumnProgram alarm(const Formula& stop) { return program({may_hold(stop)}, true); }
  ColumnProgram alarm(const Family& immediate) {
    const Value ready = both(may_hold(immediate.guard), may_hold(immediate.weight));
    return program({hazard(ready, immediate, false, 2 * plan_.slots)}, true);
  }

 private:
  Value value(NodeId id) { return {&g_, id}; }
  Value value_or(double absent, const Formula& formula) {
    return value(formula.empty() ? g_.constant(absent) : g_.add(formula));
  }

  Bounds bounds_of(const Formula& formula) {
    return add_bounds(g_, formula, [&](const Node& leaf) { return bracket_of(net_, plan_, g_, leaf, rows_); });
  }
  Value may_hold(const Formula& condition) {
    if (condition.empty()) return value(g_.constant(1));
    const Bounds range = bounds_of(condition);
    return either(value(range.low), value(range.high));
  }

  // With the inputs' counts read so far past their slots.
  Value hazard(Value rate, const Family& family, bool mass_action, std::uint32_t offset) {
    Value ways = rate.like(1);
    for (const Arc& arc : family.arcs) {
      if (arc.need.is(0)) continue;
      const Value count = value(g_.load(arc.place.block, arc.place.base + offset, uses::marking, arc.place.indices));
      const Value need = arc.need.numbers ? value(g_.column(arc.need.numbers)) : rate.like(arc.need.constant);
      if (!mass_action) {
        ways = ways * at_most(need, count);
      } else if (arc.need.is(2)) {
        ways = ways * (count * larger(count - 1, 0.0) * 0.5);
      } else {
        ways = ways * (arc.need.is(1) ? count : count.apply(Op::choose, need));
      }
    }
    return select(ways, rate * ways, 0.0);
  }

  ColumnProgram program(const std::vector<Value>& outputs, bool exact = false) {
    std::vector<Formula> formulas;
    for (const Value output : outputs) formulas.push_back(g_.extract(output.id));
    return {net_, formulas, rows_, exact};
  }

  const Net& net_;
  const SparsePlan& plan_;
  std::uint32_t rows_;
  Graph g_;
};

void add_flows(const Net& net, const SparsePlan& plan, std::uint32_t f, SparseLeapPlan& leaps) {
  const Family& family = net.families[f];
  Programs programs(net, plan, family.rows);
  leaps.families.push_back({static_cast<std::uint32_t>(leaps.instances.size()), plan.leaps.families[f],
                            programs.hazards(family), programs.hazard_bounds(family, plan.families[f])});
  std::vector<Amount> line;
  for (std::uint32_t row = 0; row < family.rows; ++row) {
    line.clear();
    for (const Move& move : plan.families[f].moves) {
      if (!plan.leaps.families[f] || move.change[row] == 0) continue;
      line.push_back({move.place[row], move.change[row]});
      leaps.largest_change = std::max(leaps.largest_change, move.change[row]);
    }
    leaps.instances.push_back({f, row});
    leaps.changes.add_line(line);
  }
}

}  // namespace

SparseLeapPlan::SparseLeapPlan(const Net& net, const SparsePlan& plan) {
  std::vector<std::uint32_t> first_flows;
  for (std::uint32_t f = 0; f < net.families.size(); ++f) {
    poll_interrupt(f);
    const Family& family = net.families[f];
    first_flows.push_back(static_cast<std::uint32_t>(instances.size()));
    if (has_channels(family, plan.families[f])) add_flows(net, plan, f, *this);
    if (family.timing == Timing::immediate) alarms.push_back(Programs(net, plan, family.rows).alarm(family));
  }
  if (!net.stop.empty()) alarms.push_back(Programs(net, plan, 1).alarm(net.stop));
  for (const std::uint32_t id : plan.leaps.derived) {
    const Derived& value = net.derived[id];
    Programs programs(net, plan, value.offsets ? value.offsets->back() : value.count);
    derived.push_back({&value, programs.values(value.body), programs.bounds(value.body)});
  }

  channels.resize(instances.size());
  for (std::uint32_t channel = 0; channel < channels.size(); ++channel) {
    const Instance x = plan.channels.instances[channel];
    channels[first_flows[x.family] + x.row] = channel;
  }
  changers = Adjacency::of(plan.slots, [&](const auto& add) {
    for (std::uint32_t flow = 0; flow < instances.size(); ++flow)
      for (const Amount& change : changes[flow]) add(change.row, flow);
  });
  for (std::size_t b = 0; b < net.blocks.size(); ++b)
    counts += plan.leaps.largest_changes[b] > 0 ? net.blocks[b].size : 0;
}

}  // namespace clockrace
