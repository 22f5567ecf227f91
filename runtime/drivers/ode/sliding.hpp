// A rate that jumps at a threshold may push the solution back to it from both sides. The solver would chatter there, so
// the jump is then spread over a narrow band, along which the solution slides. Until then the rate is as written.
#pragma once

#include <clockrace/runtime/drivers/flows/flows.hpp>

namespace clockrace {

struct SlidingPlan {
  struct Threshold {
    Row gap;        // between the two sides
    Row band;       // how wide it would be now
    Row steepness;  // 1 / the band in use, or 0 for a jump
  };

  // Returns the fluxes with a band at each threshold under `written`. The graph must have no outputs waiting.
  std::vector<NodeId> add_bands(const Net& net, LaneGraph& graph, FlowNet& flows, const std::vector<NodeId>& fluxes,
                                const std::vector<NodeId>& written);

  std::vector<Threshold> thresholds;
  LaneProgram measure;
};

class Sliding {
 public:
  Sliding(const SlidingPlan& plan, LaneTable& table) : plan_(plan), table_(table) {}

  void start();
  // Before each step, with the solution in the table. Returns whether the fluxes have changed.
  bool review();

 private:
  double& row(Row which) { return table_.rows()[which]; }

  const SlidingPlan& plan_;
  LaneTable& table_;
  std::vector<std::size_t> steps_near_;  // for each threshold, in a row
  std::size_t steps_ = 0;
};

}  // namespace clockrace
