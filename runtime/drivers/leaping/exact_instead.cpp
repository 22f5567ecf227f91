#include <clockrace/runtime/drivers/leaping/exact_instead.hpp>

#include <clockrace/runtime/drivers/leaping/step_control.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/firing/start.hpp>

namespace clockrace {
namespace {

bool is_place(const Net& net, const Arc& arc) { return net.blocks[arc.place.block].kind == Block::Kind::place; }

// Whether counts may grow by more than the first hazards show: by a `do`, on schedule, or by firings that give more
// than they take and whose hazards are not constant.
bool may_multiply(const Net& net) {
  return std::ranges::any_of(net.families, [&](const Family& family) {
    const bool is_steady =
        family.timing == Timing::hazard && !(family.rate.uses() & uses::changing) && family.guard.empty();
    for (std::uint32_t row = 0; row < family.rows; ++row) {
      double gain = 0, need = 0;
      for (const Arc& arc : family.arcs) {
        gain += is_place(net, arc) ? arc.change[row] : 0;
        need += arc.need[row];
      }
      if (gain > 0 && !(is_steady && need == 0)) return true;
    }
    return !family.actions.empty();
  });
}

// The cost of `tau` over that of the exact method. Each flow is taken to keep its first hazard, or else to use up its
// largest input. Prices are in rough nanoseconds.
double cost_ratio(const Net& net, State state, bool on_lanes) {
  constexpr double least_steps = 500, step = 25, step_of_a_flow = 6;
  const double single_firing = on_lanes ? 4 : 50, leap_through_a_count = on_lanes ? 250 : 2500;
  double exact = 0, flows = 0, turnovers = 0, singles = 0;
  std::vector<bool> starts_small(net.initial.size());
  for (const Family& family : net.families) {
    for (std::uint32_t row = 0; family.timing == Timing::hazard && row < family.rows; ++row, ++flows) {
      double input = 0;
      bool is_critical = false;
      for (const Arc& arc : family.arcs) {
        const std::uint32_t slot = arc.place[row];
        if (arc.need[row] > 0) input = std::max(input, state[slot]);
        if (!is_place(net, arc) || state[slot] * leap_turnover >= std::abs(arc.change[row])) continue;
        is_critical = starts_small[slot] = true;
      }
      const double firings = std::max(written_hazard(family, state, row) * net.until(), input);
      const double count = input > 0 ? input : std::max(firings, 1.0);
      exact += firings * std::min(single_firing, leap_through_a_count / std::sqrt(count));
      turnovers = std::max(turnovers, firings / count);
      if (is_critical) singles += std::min(firings, 1 / leap_turnover);
    }
  }
  singles += static_cast<double>(std::ranges::count(starts_small, true)) / leap_turnover;
  return (least_steps + turnovers / leap_turnover + singles) * (step + step_of_a_flow * flows) / exact;
}

}  // namespace

bool is_exact_as_cheap(const Net& net, bool on_lanes) {
  // `tau` has its own rules for these, and fires immediates in bulk.
  const auto differs = [](const Family& family) {
    return family.timing == Timing::delay || family.timing == Timing::immediate || family.reads_waited;
  };
  if (net.method != Method::tau || net.dt > 0 || net.pauses || !net.shortcuts.has(Shortcut::exact_for_tau) ||
      std::ranges::any_of(net.families, differs))
    return false;
  // Counts that multiply could make the exact method dear, so only a large net with much to gain takes that risk.
  const double least_ratio = !may_multiply(net) ? 1 : on_lanes ? infinity : 20;
  std::vector<const Formula*> read;
  for (const Family& family : net.families) read.insert(read.end(), {&family.guard, &family.unchecked_rate});
  const std::vector<std::uint32_t> derived = derived_needed(net, read);
  Starter starter(net);
  for (const std::uint64_t scenario : {std::uint64_t{0}, std::uint64_t{net.layout.scenarios - 1}}) {
    try {
      starter.start(0, scenario * net.layout.replicates);
    } catch (const PathFailure&) {
      return false;  // the run reports it
    }
    std::vector<double> slots = starter.values();
    refresh(net, derived, {slots.data()});
    if (!(cost_ratio(net, {slots.data()}, on_lanes) > least_ratio)) return false;
  }
  return true;
}

}  // namespace clockrace
