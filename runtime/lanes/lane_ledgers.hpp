// Scores and weights on lanes. Hazards are booked by programs, and clocks lane by lane.
#pragma once

#include <clockrace/runtime/lanes/lane_graph.hpp>
#include <clockrace/runtime/lanes/lane_plan.hpp>
#include <clockrace/systems/ledger/clock_ledger.hpp>

namespace clockrace {

// Adds the drifts to the plan's integrals, as outputs of the graph's next program.
void plan_drifts(const Net& net, LaneGraph& graph, LanePlan& plan);

// Makes plan.before_firing.
void plan_jumps(const Net& net, LaneGraph& graph, LanePlan& plan);

// When each of one replicate's clocks started, kept in step with their rows. Calls may throw PathFailure.
class LaneSpells {
 public:
  void reset(const Net& net, const LanePlan& plan);

  void start(const LanePlan& plan, std::size_t delay, Row row, State state);
  // Before the delay's clocks are trimmed to the wanted number.
  void trim(const LanePlan& plan, std::size_t delay, State state);
  // After a step's firing, and before its clocks move.
  void follow_firing(const LanePlan& plan, State state);
  void end_path(const LanePlan& plan, State state);

 private:
  void keep_first(const LanePlan& plan, std::size_t delay, double count, State state);

  ClockLedger ledger_;
  std::vector<std::vector<double>> starts_;  // for each delay, oldest first
};

}  // namespace clockrace
