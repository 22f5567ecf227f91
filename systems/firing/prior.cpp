#include <clockrace/systems/firing/prior.hpp>

#include <clockrace/systems/expression/reads.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/count_laws.hpp>
#include <clockrace/systems/laws/law_form.hpp>
#include <clockrace/systems/laws/special/special.hpp>

namespace clockrace {
namespace {

bool is_draw(const Step& step) { return step.kind != Step::Kind::assign; }

std::size_t draws_of(const Setup& setup) { return setup.rows * std::ranges::count_if(setup.steps, is_draw); }

double quantile_for(const Net& net, const Step& step, State state, std::size_t row, double z) {
  constexpr double farthest = 37;  // beyond it the normal tail underflows
  if (step.kind == Step::Kind::draw_law)
    return inverse_integrated_hazard(current_law(step.law, state, row),
                                     kinds::normal_integrated_hazard(std::clamp(z, -farthest, farthest)));
  std::vector<double> values;
  evaluate_values(step.law, state, row, values);
  step.count_law->check(values, net.whole_counts());
  return count_quantile(*step.count_law, values, z);
}

}  // namespace

Prior::Prior(const Net& net) : net_(net), followers_(derived_parameters(net, uses::drawn)) {
  for (const Setup& setup : net.setups) {
    const auto has_its_name = [&](std::uint32_t block) { return net.blocks[block].name == setup.name; };
    const bool is_prior = std::ranges::any_of(net.drawn_blocks, has_its_name);
    first_.push_back(is_prior ? static_cast<std::uint32_t>(size_) : none);
    if (is_prior) size_ += draws_of(setup);
  }
}

const Setup* Prior::discrete() const {
  const auto has_atoms = [](const Step& step) {
    return step.kind == Step::Kind::draw_count || (step.kind == Step::Kind::draw_law && step.law.form->can_tie());
  };
  for (std::size_t s = 0; s < first_.size(); ++s)
    if (covers(s) && std::ranges::any_of(net_.setups[s].steps, has_atoms)) return &net_.setups[s];
  return nullptr;
}

bool Prior::is_assigned(std::size_t setup) const {
  return net_.blocks[net_.setups[setup].steps.back().target.block].uses & uses::assigned;
}

std::vector<bool> Prior::initial_only() const {
  std::vector<const Formula*> running = formulas_of_paths(net_);
  std::vector<bool> initial(size_);
  for (std::size_t s = first_.size(); s-- > 0;) {
    if (!covers(s)) continue;
    const Setup& setup = net_.setups[s];
    if (is_assigned(s) || !blocks_read(net_, running)[setup.steps.back().target.block]) {
      std::fill_n(initial.begin() + first_[s], draws_of(setup), true);
    } else {
      add_formulas(setup.steps, running);
    }
  }
  return initial;
}

void Prior::run(std::size_t setup, std::span<const double> normals, State state) const {
  const Setup& own = net_.setups[setup];
  const double* normal = normals.data() + first_[setup];
  for (std::uint32_t row = 0; row < own.rows; ++row) {
    for (const Step& step : own.steps) {
      double value = evaluate(step.value, state, row);
      if (is_draw(step) && value != 0) value = quantile_for(net_, step, state, row, *normal);
      if (is_draw(step)) ++normal;
      state[step.target[row]] = value;
    }
  }
}

void Prior::change(std::span<const double> normals, State state) const {
  for (std::size_t s = 0; s < first_.size(); ++s) {
    for (const Step& step : net_.setups[s].steps) refresh(net_, step.needs, state);
    if (covers(s) && !is_assigned(s)) run(s, normals, state);
  }
  refresh(net_, followers_, state);
}

}  // namespace clockrace
