// The parts of a step that change no marking, for all of a table's lanes.
#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>

namespace clockrace {

// All that follows from the marking: the running sums of weights and hazards, and the other outputs of plan.before.
inline void weigh(const LanePlan& plan, LaneTable& table) {
  table.run(plan.before);
  if (plan.instant) table.kernels().sum_hazards(plan.immediates, plan.immediate_selection.sums, table.rows());
  if (!plan.hazards.empty()) table.kernels().sum_hazards(plan.hazards, plan.hazard_selection.sums, table.rows());
}

// Given the draws and the earliest clock, moves the time to the step's end and sets the selections' targets. After
// leaps, a lane with a doubtful candidate tries that instead.
inline Attention aim(const LanePlan& plan, LaneTable& table, bool after_leaps = false) {
  const LaneKernels& kernels = table.kernels();
  if (!plan.hazards.empty()) kernels.advance(plan.draw, table.rows());
  table.run(plan.after_draw);
  if (!plan.thinned.empty()) {
    kernels.sum_hazards(plan.thinned, plan.hazard_selection.total() - static_cast<Row>(plan.thinned.size()),
                        table.rows());
    table.run(plan.after_thinning);
  }
  if (after_leaps) table.run(plan.leaps->candidate);
  return kernels.watch(plan.watch, table.rows());
}

// One for each place that loses tokens at random, whether or not this step takes one.
inline void draw_token_uniforms(const LanePlan& plan, const LaneKernels& kernels, double* rows) {
  for (const ClockedPlace& place : plan.clocked)
    if (place.uniform) kernels.draw_uniform(plan.token_stream, place.uniform, rows);
}

}  // namespace clockrace
