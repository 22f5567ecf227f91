#include <clockrace/runtime/drivers/sparse_leaps/leap_bounds.hpp>

#include <clockrace/systems/expression/partial_sums.hpp>

#include <utility>

namespace clockrace {
namespace {

// In the one order of all drivers, so that rounding keeps a sum within its bounds. Both bounds are added side by side,
// as each addition waits for the last.
template <std::size_t count>
void add_up(const Derived& derived, std::array<const double*, count> terms, std::array<double*, count> slots) {
  using Values = std::array<double, count>;
  const auto term = [&](std::size_t row) {
    Values values;
    for (std::size_t i = 0; i < count; ++i) values[i] = terms[i][row];
    return values;
  };
  const auto add = [](Values a, const Values& b) {
    for (std::size_t i = 0; i < count; ++i) a[i] += b[i];
    return a;
  };
  for (std::uint32_t k = 0; k < derived.count; ++k) {
    const Values sums =
        derived.offsets ? add_terms((*derived.offsets)[k], (*derived.offsets)[k + 1], Values{}, term, add) : term(k);
    for (std::size_t i = 0; i < count; ++i) slots[i][derived.first + k] = sums[i];
  }
}

}  // namespace

LeapBounds::LeapBounds(const Net& net, const SparsePlan& sparse, SparseLeapPlan& plan)
    : budgets(plan.instances.size()),
      floors(budgets.size()),
      ceilings(budgets.size()),
      doubts(budgets.size() + 1),
      slacks(2 * std::size_t{sparse.slots}, infinity),
      net_(net),
      sparse_(sparse),
      plan_(plan),
      deviations_(std::sqrt(2 * std::log(2 + static_cast<double>(budgets.size())))),
      hazards_(budgets.size()),
      fluxes_(slacks.size()) {
  std::size_t rows = 0;
  for (const SparseLeapPlan::Terms& terms : plan.derived) rows = std::max<std::size_t>(rows, terms.values.rows());
  for (const ColumnProgram& alarm : plan.alarms) rows = std::max<std::size_t>(rows, alarm.rows());
  terms_.resize(2 * rows);
}

void LeapBounds::allot_budgets(double span) {
  const double margin = deviations_ / 2, scale = net_.shortcuts.bracket_scale;
  budget = 0;
  for (const SparseLeapPlan::Flows& family : plan_.families) {
    for (std::uint32_t j = family.first; family.may_leap && j < family.first + family.hazards.rows(); ++j) {
      const double mean = hazards_[j] * span;
      if (!(mean >= 1)) {
        budgets[j] = 0;
        if (mean > 0)
          for (const Amount& change : plan_.changes[j])
            fluxes_[side_of(change)].other += mean * std::abs(change.amount);
        continue;
      }
      const double root = std::sqrt(mean) + margin;
      budget += budgets[j] = static_cast<double>(static_cast<std::int64_t>(std::min(root * root * scale, 0x1p60)) + 1);
      for (const Amount& change : plan_.changes[j])
        fluxes_[side_of(change)].budgeted += budgets[j] * std::abs(change.amount);
    }
  }
}

// A count that the other flows will hardly change has no slack, so an empty place stays empty in the bounds.
void LeapBounds::bracket_counts(double* slots) {
  double *lows = slots + sparse_.slots, *highs = lows + sparse_.slots;
  for (std::size_t b = 0; b < net_.blocks.size(); ++b) {
    const double step = sparse_.leaps.largest_changes[b];
    if (step == 0) continue;
    const double margin = deviations_ / 2 * std::sqrt(step), negligible = 0.1 * step / plan_.counts;
    const auto reach = [&](std::size_t side) {
      const Flux flux = std::exchange(fluxes_[side], {});
      slacks[side] = 0;
      if (flux.other > negligible) {
        const double root = std::sqrt(flux.other) + margin;
        slacks[side] = static_cast<double>(static_cast<std::int64_t>(root * root * net_.shortcuts.bracket_scale));
      }
      return flux.budgeted + slacks[side];
    };
    for (std::size_t slot = net_.blocks[b].first, end = slot + net_.blocks[b].size; slot < end; ++slot) {
      lows[slot] = std::max(slots[slot] - reach(2 * slot), 0.0);
      highs[slot] = slots[slot] + reach(2 * slot + 1);
    }
  }
}

bool LeapBounds::has_alarm(const double* slots) {
  return std::ranges::any_of(plan_.alarms, [&](ColumnProgram& alarm) {
    alarm.run(slots, {terms_.data()});
    return std::any_of(terms_.data(), terms_.data() + alarm.rows(), [](double x) { return x != 0; });
  });
}

// A hazard or a bound that is NaN makes the waste NaN.
void LeapBounds::add_up_doubts() {
  double doubt = 0, spared = 0;
  for (std::size_t j = 0; j < budgets.size(); ++j) {
    const bool has_budget = budgets[j] > 0;
    doubts[j + 1] = doubt += std::max(ceilings[j] - (has_budget ? floors[j] : 0), 0.0);
    spared += ceilings[j] - (has_budget ? floors[j] : hazards_[j]);
  }
  waste = std::max(spared, 0.0);
}

bool LeapBounds::compute(double* slots, double horizon) {
  double *lows = slots + sparse_.slots, *highs = lows + sparse_.slots, *more_terms = terms_.data() + terms_.size() / 2;
  lows[slot::time] = slots[slot::time];
  highs[slot::time] = horizon;
  for (SparseLeapPlan::Terms& terms : plan_.derived) {
    terms.values.run(slots, {terms_.data()});
    add_up<1>(*terms.derived, {terms_.data()}, {slots});
  }
  for (SparseLeapPlan::Flows& family : plan_.families) family.hazards.run(slots, {hazards_.data() + family.first});
  allot_budgets(horizon - slots[slot::time]);
  bracket_counts(slots);
  for (SparseLeapPlan::Terms& terms : plan_.derived) {
    terms.bounds.run(slots, {terms_.data(), more_terms});
    add_up<2>(*terms.derived, {terms_.data(), more_terms}, {lows, highs});
  }
  if (has_alarm(slots)) return false;
  for (SparseLeapPlan::Flows& family : plan_.families)
    family.bounds.run(slots, {floors.data() + family.first, ceilings.data() + family.first});
  add_up_doubts();
  return waste + doubts.back() < infinity;
}

}  // namespace clockrace
