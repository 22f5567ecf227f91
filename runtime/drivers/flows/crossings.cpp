#include <clockrace/runtime/drivers/flows/crossings.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

bool within(double gap, double overshoot) { return gap * overshoot > 0 && std::abs(gap) <= std::abs(overshoot); }

// A count that has been halted rests in its overshoot until something else moves it out.
double halting_overshoot(double last, double now, double overshoot, bool leaped) {
  if (within(now, overshoot)) return overshoot;
  return leaped && last * now < 0 && !within(last, overshoot) ? now : 0;
}

}  // namespace

Crossings::Crossings(Net& net) : net_(&net), gaps_(widen_equalities(net)) {
  std::vector<const Formula*> formulas;
  for (const Gap& gap : gaps_) formulas.push_back(&gap.formula);
  needs_ = derived_needed(net, formulas);
  std::erase_if(needs_, [&](std::uint32_t id) { return of_parameters(net.blocks[net.derived[id].block].uses); });
}

// The rule takes the gap when it was last seen, the gap now, and the overshoot.
template <class Rule>
void Crossings::update(State state, bool leaped, Rule next_overshoot) const {
  refresh(*net_, needs_, state);
  for (const Gap& gap : gaps_) {
    for (std::uint32_t row = 0; row < gap.rows; ++row) {
      const double now = evaluate(gap.formula, state, row), last = std::exchange(state[gap.last_gaps + row], now);
      double& overshoot = state[gap.overshoots + row];
      overshoot = gap.halts ? halting_overshoot(last, now, overshoot, leaped) : next_overshoot(last, now, overshoot);
    }
  }
}

void Crossings::begin_step(State state) const {
  update(state, false, [](double, double, double) { return 0.0; });
}

void Crossings::before_leap(State state) const {
  update(state, false, [](double, double, double overshoot) { return overshoot; });
}

// A second leap at one instant may carry the count further on, or back again.
void Crossings::after_leap(State state) const {
  update(state, true, [](double last, double now, double overshoot) {
    if (now == last) return overshoot;
    return (last * now < 0) != within(last, overshoot) ? now : 0;
  });
}

// While the gap is 0, the least overshoot records that it was met.
void Crossings::after_firing(State state) const {
  update(state, false, [](double last, double now, double overshoot) {
    if (now == last) return overshoot;
    if (now == 0) return std::numeric_limits<double>::min();
    return overshoot != 0 ? now : 0;
  });
}

}  // namespace clockrace
