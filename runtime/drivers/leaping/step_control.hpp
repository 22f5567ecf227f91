// The length of a leap, and the mean firings in it, as expressions.
#pragma once

#include <clockrace/runtime/drivers/flows/flows.hpp>

namespace clockrace {

// The share of a count that may come or go in an adaptive step. The error in means is of second order in it.
constexpr double leap_turnover = 0.03;

struct LeapStep {
  NodeId length = 0, end = 0;
  std::vector<NodeId> means;  // beside the flows

  // Of an adaptive step.
  NodeId critical = 0;          // whether it ends at the firing of a critical flow
  NodeId critical_hazard = 0;   // their total
  std::vector<NodeId> weights;  // the running sum of their hazards at that time, flow by flow
  NodeId next_window = 0;
};

std::vector<NodeId> hazards_of(const std::vector<Flow>& flows);

// A step this short is taken whatever it holds, since the time could not resolve its parts.
NodeId shortest_step(const Net& net, LaneGraph& graph);

struct StepInputs {
  NodeId barrier, window, uniform;
  std::vector<NodeId> watched;  // what else reads the marking as it moves: `stop`, immediates and integrands
  std::vector<bool> singly;     // the flows that always fire one at a time
};

// A step in which nothing that is read changes by more than a few per cent. Its length is 0 if the window was too wide.
LeapStep adaptive_step(const Net& net, LaneGraph& graph, const std::vector<Flow>& flows, const StepInputs& inputs);

}  // namespace clockrace
