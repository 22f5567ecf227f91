// Runs `do`.
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>

#include <clockrace/systems/tallies/tally_sheet.hpp>

namespace clockrace {

void LaneDriver::act_all(LaneMask lanes) {
  while ((lanes &= live_)) {
    const double outcome = at(plan_.outcome, std::countr_zero(lanes));
    const LaneMask same = lanes & table_.kernels().equal(plan_.outcome, outcome, table_.rows());
    act_alike(same, static_cast<std::size_t>(outcome));
    lanes &= ~same;
  }
}

void LaneDriver::act_alike(LaneMask lanes, std::size_t outcome) {
  if (plan_.queues) return move_tokens(lanes, outcome);
  const Instance instance = plan_.outcomes[outcome];
  run_action(lanes, {instance}, plan_.actions[outcome], net_.families[instance.family].actions, instance.row);
}

void LaneDriver::run_action(LaneMask lanes, Culprit culprit, const LaneAction& action, const std::vector<Step>& steps,
                            std::uint32_t row) {
  if (action.statements.empty())
    return for_each_blamed(lanes, culprit, [&](std::size_t lane) { act(lane, steps, row); });
  for (const LaneStatement& statement : action.statements) {
    table_.run(statement.program);
    for_each_blamed(lanes, culprit, [&](std::size_t lane) { store(statement, lane); });
  }
  if (action.assigns_parameter)
    for_each_live(lanes, [&](std::size_t lane) { refresh(net_, plan_.reassigned, table_.state(lane)); });
}

[[gnu::always_inline]] inline void LaneDriver::store(const LaneStatement& statement, std::size_t lane) {
  const Step& step = *statement.step;
  const State state = table_.state(lane);
  if (step.kind == Step::Kind::tally) {
    if (state[statement.value] != 0 && own(lane).tallies)
      take_value(net_, step, statement.row, state[statement.tallied], *own(lane).tallies);
    return;
  }
  const std::uint32_t slot = step.target[statement.row];
  double value = state[statement.value];
  if (const std::vector<double>& sums = statement.poisson; !sums.empty() && value != 0) {
    value = static_cast<int>(first_over(own(lane).variates.uniform() * sums.back(), sums.data(), sums.size()));
  } else if (step.kind != Step::Kind::assign && value != 0) {
    refresh(net_, step.needs, state);
    value = draw_for(net_, step, state, statement.row, own(lane).variates);
  }
  if (net_.blocks[step.target.block].kind != Block::Kind::place) {
    state[slot] = value;
  } else if (is_ordinary_count(value)) {
    state[slot] = std::abs(value);
  } else {
    state[slot] = valid_count(net_, step.target.block, slot, value);
    bring_review_forward(lane);
  }
}

void LaneDriver::act(std::size_t lane, const std::vector<Step>& steps, std::uint32_t row) {
  PlainEffects effects{net_, table_.state(lane)};
  run_steps(net_, steps, row, effects.state, own(lane).variates, effects, own(lane).tallies);
  if (effects.assigned_parameter) refresh(net_, plan_.reassigned, effects.state);
  bring_review_forward(lane);
}

}  // namespace clockrace
