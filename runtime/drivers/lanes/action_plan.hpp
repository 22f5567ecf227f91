// `do` as lane programs.
#pragma once

#include <clockrace/runtime/drivers/rows/lane_graph.hpp>

namespace clockrace {

// One step of a `do`, for one row. The program computes its value for all lanes, and the driver stores it in some.
struct LaneStatement {
  const Step* step = nullptr;
  std::uint32_t row = 0;
  LaneProgram program;
  Row value = 0;
  Row tallied = 0;              // what a tally takes if `value` is not 0
  std::vector<double> poisson;  // the distribution function, if it draws a count with a small constant mean
};

// It has no statements if it is better run lane by lane.
struct LaneAction {
  std::vector<LaneStatement> statements;
  bool assigns_parameter = false;
};

LaneAction plan_action(const Net& net, LaneGraph& graph, const std::vector<Step>& steps, std::uint32_t row);

}  // namespace clockrace
