// A step of `tau` or `langevin` with `dt` before anything is drawn, and what may make it too long.
#pragma once

#include <clockrace/runtime/drivers/flows/instant.hpp>
#include <clockrace/systems/expression/value.hpp>
#include <clockrace/systems/leaping/kernels.hpp>

namespace clockrace {

// What the step's mean firings foretell.
class TrialStep {
 public:
  // `mean_rows` hold the mean firings of the flows.
  TrialStep(const Net& net, LaneGraph& graph, const std::vector<Flow>& flows, const InstantPlan& instant,
            const std::vector<Row>& mean_rows, NodeId length);

  // Of a count, over the step.
  struct Change {
    Value mean, variance;
    std::vector<Amount> terms;  // the rows of mean firings that add up to it; none if it is not such a sum
  };

  const Net& net;
  LaneGraph& g;
  const std::vector<Flow>& flows;
  const double longest;
  const Value zero, length;

  // Beside the flows.
  std::vector<NodeId> hazards;  // with t at the step's middle
  std::vector<Value> means;
  std::vector<std::map<Row, Value>> effects;  // of one firing, with the mean of its `do`

  std::map<Row, Change> changes;    // once immediates have passed on what they can
  std::vector<NodeId> comparisons;  // those of counts in hazards, guards and `stop`

  Value value(NodeId id) const { return {&g, id}; }
  Value count(Row row) const { return value(g.load(0, row, uses::marking)); }

  // The roots with each count replaced by a function of it and of its mean change. Conditions keep their values.
  std::vector<NodeId> moved(std::vector<NodeId> roots, const std::function<Value(Value, Value)>& move) const;

  // The length for another try, if this one is too long by a factor over 1, or by one that is not a number.
  Value shortened_by(Value factor) const;

 private:
  std::map<Row, Value> effects_of(const Flow& flow) const;
  void pass_through(const InstantPlan& instant);
  void find_comparisons();
};

struct StepLimit {
  Value excess;  // cheap to compute; the step may be too long only if this is positive, or not a number
  Value length;  // for another try
};

// No place may turn over too many of its tokens.
StepLimit turnover_limit(const TrialStep& step);
// No hazard may change by too large a share as the counts move. Most of its excess is left to the screen.
StepLimit drift_limit(const TrialStep& step, DriftScreen& screen);
// The step ends just past the first threshold that it would cross.
StepLimit threshold_limit(const TrialStep& step);

// It is positive if some hazard may move by too large a share as the time does.
Value time_excess(const TrialStep& step);
// It is positive, or NaN, if such a hazard's value at the middle does not stand for the step.
Value time_roughness(const TrialStep& step);

}  // namespace clockrace
