#include <clockrace/systems/likelihood/drifts.hpp>

#include <clockrace/systems/expression/time_integral.hpp>

namespace clockrace {

void Drifts::reset(World& world, bool same_parameters) {
  const DriftPlan& plan = world.plan->drifts;
  std::fill_n(world.values.begin() + world.net->first_functional, world.net->functionals, 0);
  spells_.resize(plan.drifts.size());
  few_ = spells_.size() <= 3;
  marked_.clear();
  for (std::uint32_t k = 0; k < spells_.size(); ++k) {
    const DriftPlan::Drift& drift = plan.drifts[k];
    const double coefficient = same_parameters || !drift.coefficient
                                   ? spells_[k].coefficient
                                   : evaluate(*drift.coefficient, world.state(), drift.row);
    spells_[k] = {0, 0, coefficient, world.net->first_functional + drift.term->functional};
    if (!drift.in_time) mark(k);
  }
  if (!same_parameters) tabulate_jumps(world);
}

void Drifts::tabulate_jumps(World& world) {
  constexpr std::size_t most_functionals = 4;
  const std::size_t functionals = world.net->functionals;
  if (!world.plan->drifts.steady_jumps || functionals > most_functionals) return;
  jumps_.clear();
  for (const Instance x : world.plan->channels.instances) {
    jumps_.resize(jumps_.size() + functionals);
    for (const HazardTerm& term : world.net->families[x.family].terms)
      jumps_[jumps_.size() - functionals + term.functional] += evaluate(term.jump, world.state(), x.row);
  }
}

void Drifts::add_jump(World& world, Instance instance) {
  for (const HazardTerm& term : world.net->families[instance.family].terms)
    world.values[world.net->first_functional + term.functional] += evaluate(term.jump, world.state(), instance.row);
}

void Drifts::accrue(World& world, std::uint32_t k) {
  const DriftPlan::Drift& drift = world.plan->drifts.drifts[k];
  const double since = std::exchange(spells_[k].since, world.now());
  if (since == world.now()) return;
  world.values[spells_[k].functional] += drift.in_time
                                             ? drift.in_time->over(since, world.now(), world.state(), drift.row)
                                             : spells_[k].drift * (world.now() - since);
}

}  // namespace clockrace
