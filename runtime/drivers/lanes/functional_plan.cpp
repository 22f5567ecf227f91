#include <clockrace/runtime/drivers/lanes/functional_plan.hpp>

namespace clockrace {
namespace {

// Calls visit(j, term, row) for the terms that the channels of a selection have in a functional.
template <class Visit>
void for_each_term(const Net& net, const LanePlan& plan, const Selection& selection, std::uint32_t functional,
                   const Visit& visit) {
  for (std::uint32_t j = 0; j < selection.count; ++j) {
    const Instance instance = plan.outcomes[selection.first + j];
    for (const HazardTerm& term : net.families[instance.family].terms)
      if (term.functional == functional) visit(j, term, instance.row);
  }
}

}  // namespace

KnownJumps plan_drifts(const Net& net, LaneGraph& g, LanePlan& plan) {
  KnownJumps known;
  for (std::uint32_t functional = 0; functional < net.functionals; ++functional) {
    NodeId steady = g.constant(0), timed = steady;
    for_each_term(net, plan, plan.hazard_selection, functional,
                  [&](std::uint32_t, const HazardTerm& term, std::uint32_t row) {
                    NodeId& sum = term.drift.uses() & uses::time ? timed : steady;
                    sum = g.make(Op::add, sum, g.rate(term.drift, row));
                    const NodeId jump = g.rate(term.jump, row);
                    if (arity(g[jump].op) > 0 && !(g[jump].uses & uses::time)) known[jump] = g.row(g.output(jump));
                  });
    if (g.value_of(steady) != 0.0)
      plan.integrals.push_back({net.first_functional + functional, g.kept(steady), 0, nullptr, steady});
    if (g.value_of(timed) == 0.0) continue;
    plan.integrals.push_back(
        {net.first_functional + functional, 0, 0, std::make_shared<const TimeIntegral>(g.extract(timed))});
    plan.integrates_in_time = true;
  }
  return known;
}

// A branch of immediates enters a functional as in Drifts::add_branch.
void plan_jumps(const Net& net, LaneGraph& g, LanePlan& plan, const KnownJumps& known) {
  const NodeId zero = g.constant(0);
  const Selection& branch = plan.immediate_selection;
  const auto scaled = [&](NodeId weight) { return g.make(Op::multiply, weight, g.constant(safe_weight_scale)); };
  NodeId total = zero;
  for (const Channel& way : plan.immediates)
    total = g.make(Op::add, total, scaled(way.constant ? g.constant(way.rate) : g.row(way.rate_row)));
  for (std::uint32_t functional = 0; functional < net.functionals; ++functional) {
    NodeId sum = zero, drift = zero;
    const auto add_if = [&](NodeId& to, NodeId condition, NodeId value) {
      to = g.make(Op::add, to, g.make(Op::select, condition, value, zero));
    };
    for (const Selection& selection : plan.changes.selections) {
      for_each_term(net, plan, selection, functional, [&](std::uint32_t j, const HazardTerm& term, std::uint32_t row) {
        const NodeId from = g.row(selection.sums + j), to = g.row(selection.sums + j + 1),
                     target = g.row(selection.target);
        const NodeId short_of_end = g.make(Op::less, target, to), jump = g.rate(term.jump, row);
        add_if(sum, j == 0 ? short_of_end : g.make(Op::both, g.make(Op::less_equal, from, target), short_of_end),
               known.contains(jump) ? known.at(jump) : jump);
        if (branch.count > 0 && selection.sums == branch.sums)
          add_if(drift, g.make(Op::less, from, to), scaled(g.rate(term.drift, row)));
      });
    }
    if (drift != zero) {
      const bool weight = functional == 0 && net.weighted;
      const NodeId model_total = g.make(Op::subtract, total, drift);
      add_if(sum, g.row(plan.instant),
             weight ? g.make(Op::log, g.make(Op::divide, total, model_total)) : g.make(Op::divide, drift, total));
      if (weight) total = model_total;
    }
    if (sum == zero) continue;
    const std::uint32_t slot = net.first_functional + functional;
    plan.jumps.emplace_back(slot, g.output(sum, false));
    g.assign(slot, g.make(Op::add, g.row(slot), sum));
  }
  plan.before_firing = g.program();
}

}  // namespace clockrace
