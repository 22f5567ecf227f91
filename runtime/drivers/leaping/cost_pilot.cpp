#include <clockrace/runtime/drivers/leaping/cost_pilot.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/drivers/leaping/step_control.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/firing/start.hpp>

namespace clockrace {
namespace {

class Pilot {
 public:
  Pilot(const Net& net, bool on_lanes)
      : net_(net), single_step_(on_lanes ? 3 : 25), leap_through_a_count_(on_lanes ? 100 : 1000) {
    std::vector<const Formula*> read;
    for (const Family& family : net.families) read.insert(read.end(), {&family.guard, &family.unchecked_rate});
    derived_ = derived_needed(net, read);
  }

  // Euler's steps. Those that are allowed may end before the horizon, and the last one's costs then go on until that.
  void run(std::vector<double> slots, double weight, PilotCosts& costs) {
    constexpr double fewest_steps = 50, turnover = 0.4, most_work = 2e7;
    const double most_steps = std::clamp(most_work / static_cast<double>(slots.size()), 100.0, 400.0);
    slots_ = std::move(slots);
    add_scheduled_tokens();
    for (double steps = 1; slots_[slot::time] < net_.until(); ++steps) {
      poll_interrupt();
      const PilotCosts rates = weigh();
      const double left = net_.until() - slots_[slot::time];
      const double span = steps < most_steps ? std::min({turnover / pace_, net_.until() / fewest_steps, left}) : left;
      for (const auto part :
           {&PilotCosts::events, &PilotCosts::single_steps, &PilotCosts::exact_leaps, &PilotCosts::tau})
        costs.*part += weight * rates.*part * span;
      if (!(span < left)) return;
      for (std::size_t slot = 0; slot < slots_.size(); ++slot)
        if (flows_[slot].in + flows_[slot].out > 0)
          slots_[slot] = std::max(0.0, slots_[slot] + (flows_[slot].in - flows_[slot].out) * span);
      slots_[slot::time] += span;
    }
  }

 private:
  struct Flows {
    double in = 0, out = 0;
  };

  void add_scheduled_tokens() {
    for (const Family& family : net_.families)
      for (const Arc& arc : family.arcs)
        for (std::uint32_t row = 0; family.timing == Timing::at && row < family.rows; ++row)
          slots_[arc.place[row]] += std::max(0.0, arc.change[row]) * static_cast<double>(family.at.size());
  }

  // The costs in a unit of time. This sets the flows and the pace.
  PilotCosts weigh() {
    constexpr double step = 25, step_of_a_flow = 6;
    refresh(net_, derived_, {slots_.data()});
    flows_.assign(slots_.size(), {});
    PilotCosts rates;
    double instances = 0, singles = 0;
    for (const Family& family : net_.families) {
      for (std::uint32_t row = 0; family.timing == Timing::hazard && row < family.rows; ++row, ++instances) {
        const double hazard = written_hazard(family, {slots_.data()}, row);
        if (!(hazard > 0)) continue;
        const double count = add_flow(family, row, hazard);
        rates.events += family.is_hidden ? 0 : hazard;
        rates.single_steps += hazard * single_step_;
        rates.exact_leaps += hazard * std::min(single_step_, leap_through_a_count_ / std::sqrt(count));
        singles += count * leap_turnover < 1 ? hazard : 0;
      }
    }
    pace_ = 0;
    for (std::size_t slot = 0; slot < slots_.size(); ++slot)
      pace_ = std::max(pace_, std::max(flows_[slot].in, flows_[slot].out) / (slots_[slot] + 2));
    rates.tau = (pace_ / leap_turnover + singles) * (step + step_of_a_flow * instances);
    return rates;
  }

  // Returns the least count that it changes, in firings.
  double add_flow(const Family& family, std::uint32_t row, double hazard) {
    double least = infinity;
    for (const Arc& arc : family.arcs) {
      const double change = arc.change[row];
      if (change == 0 || net_.blocks[arc.place.block].kind != Block::Kind::place) continue;
      (change > 0 ? flows_[arc.place[row]].in : flows_[arc.place[row]].out) += hazard * std::abs(change);
      least = std::min(least, slots_[arc.place[row]] / std::abs(change));
    }
    return least;
  }

  const Net& net_;
  const double single_step_, leap_through_a_count_;
  std::vector<std::uint32_t> derived_;
  std::vector<double> slots_;
  std::vector<Flows> flows_;  // beside them
  double pace_ = 0;           // the fastest turnover of a count
};

}  // namespace

std::optional<PilotCosts> pilot_costs(const Net& net, bool on_lanes) {
  constexpr std::uint64_t most_scenarios = 5;
  const auto is_hidden_from_mean = [](const Family& family) {
    return family.timing == Timing::delay || family.timing == Timing::immediate || !family.actions.empty();
  };
  if (!net.drawn_blocks.empty() || std::ranges::any_of(net.families, is_hidden_from_mean)) return std::nullopt;
  Pilot pilot(net, on_lanes);
  Starter starter(net);
  PilotCosts costs;
  const std::uint64_t last = net.layout.scenarios - 1, gaps = std::min(last, most_scenarios - 1);
  for (std::uint64_t k = 0; k <= gaps; ++k) {
    try {
      starter.start(0, (gaps == 0 ? 0 : last * k / gaps) * net.layout.replicates);
    } catch (const PathFailure&) {
      return std::nullopt;  // the run reports it
    }
    pilot.run(starter.values(), 1 / static_cast<double>(gaps + 1), costs);
  }
  return costs;
}

}  // namespace clockrace
