#include <clockrace/systems/likelihood/drifts.hpp>

#include <clockrace/systems/expression/time_integral.hpp>

namespace clockrace {

void Drifts::reset(World& world, bool same_parameters) {
  const DriftPlan& plan = world.plan->drifts;
  std::fill_n(world.values.begin() + world.net->first_functional, world.net->functionals, 0);
  spells_.resize(plan.drifts.size());
  few_ = spells_.size() <= 3;
  to_review_.clear();
  for (std::uint32_t k = 0; k < spells_.size(); ++k) {
    const DriftPlan::Drift& drift = plan.drifts[k];
    const double coefficient = same_parameters || !drift.coefficient
                                   ? spells_[k].coefficient
                                   : evaluate(*drift.coefficient, world.state(), drift.row);
    spells_[k] = {0, 0, coefficient, world.net->first_functional + drift.term->functional};
    if (!drift.in_time) request_review(k);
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

// A branch has the chance w / sum(w). The jump is from w. The rest is from sum(w), whose drifts are -sum(w - w') for a
// proposal w', and -sum(dw) for a score.
void Drifts::add_branch(World& world, UntimedId chosen, const std::vector<UntimedId>& rivals) {
  const Net& net = *world.net;
  add_jump(world, world.plan->untimed[chosen]);
  const auto total_at = [&](double scale) {
    double sum = 0;
    for (const UntimedId rival : rivals) {
      const Instance x = world.plan->untimed[rival];
      sum += scale * evaluate_or(1, world.family_of(x).weight, world.state(), x.row);
    }
    return sum;
  };
  double total = total_at(1);
  const double scale = total < infinity ? 1 : safe_weight_scale;
  if (scale != 1) total = total_at(scale);
  for (std::uint32_t functional = 0; functional < net.functionals; ++functional) {
    double drift = 0;
    for (const UntimedId rival : rivals) {
      const Instance x = world.plan->untimed[rival];
      for (const HazardTerm& term : world.family_of(x).terms)
        if (term.functional == functional) drift += scale * evaluate(term.drift, world.state(), x.row);
    }
    double& value = world.values[net.first_functional + functional];
    if (net.follows_log) {
      value += std::log(scale) - std::log(total);
    } else if (functional == 0 && net.weighted) {
      value -= std::log((total - drift) / total);
      total -= drift;
    } else {
      value += drift / total;
    }
  }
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
