#include <clockrace/runtime/drivers/flows/stepped_runner.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

namespace clockrace {
namespace {

// A negative rate has become NaN on its way into the hazard.
double as_written(const Net& net, Instance instance, State state, double hazard) {
  const Formula& rate = net.families[instance.family].unchecked_rate;
  refresh(net, derived_needed(net, {&rate}), state);
  const double written = evaluate_or(0, rate, state, instance.row);
  return std::isnan(hazard) && written < 0 ? written : hazard;
}

}  // namespace

Instance check_hazards(const Net& net, const SteppedPlan& plan, State state) {
  HazardTally tally;
  for (const Flow& flow : plan.flows) {
    double hazard = evaluate(plan.graph.extract(flow.hazard), state);
    if (net.is_signed(net.families[flow.instance.family])) hazard = std::abs(hazard);
    if (!(hazard >= 0 && hazard < infinity))
      fail_hazard(net, flow.instance, as_written(net, flow.instance, state, hazard));
    tally.add(flow.instance, hazard);
  }
  tally.check(net);
  return tally.largest();
}

void fail_row(const Net& net, const SteppedPlan& plan, Row row, double count) {
  for (const Stages& stages : plan.instant.stages) {
    if (row - stages.first >= stages.count) continue;
    if (stages.place == none) fail_hazard(net, stages.delay, count);
    row = stages.place;
  }
  std::uint32_t block = 0;
  while (row - net.blocks[block].first >= net.blocks[block].size) ++block;
  fail_count(net, block, row, count);
}

}  // namespace clockrace
