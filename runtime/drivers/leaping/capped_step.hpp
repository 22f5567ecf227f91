// Euler's step of net.dt, and the shorter ones that stand in for it where it is too long.
//
// A step is tried with the length in the lane's cap, or less to meet the barrier. A cheap screen then looks at the mean
// firings. Only if it suspects some lane does a review run, which may lower that lane's cap for another try. All this
// comes before any draw, and reads only the lane's own rows.
#pragma once

#include <clockrace/runtime/drivers/leaping/step_control.hpp>
#include <clockrace/systems/leaping/kernels.hpp>

namespace clockrace {

class TrialStep;

// dt, unless the samples are closer than that.
double longest_step(const Net& net);

// The hazards are taken from the marking at the step's start, with t at its middle.
std::vector<NodeId> hazards_at_middle(LaneGraph& graph, const std::vector<Flow>& flows, NodeId length);
LeapStep capped_step(LaneGraph& graph, const std::vector<Flow>& flows, NodeId barrier, NodeId cap);

// The cap for the next step, which recovers from a shortening.
NodeId relaxed_cap(const Net& net, LaneGraph& graph, NodeId cap);

struct StepReview {
  LaneProgram screen, bounds, review;
  DriftScreen drift;            // it follows `screen`
  Row excess = 0, allowed = 0;  // a lane is suspect unless its excess is less than what is allowed
  Row shortened = 0;            // whether the review has lowered the cap
};

// It is empty if no step of this net can be too long.
std::optional<StepReview> plan_review(const TrialStep& step, Row cap);

}  // namespace clockrace
