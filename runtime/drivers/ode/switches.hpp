// The parts of formulas whose values jump, and a watch on those that the solution moves.
#pragma once

#include <clockrace/runtime/drivers/rows/lane_graph.hpp>

namespace clockrace {

// The comparisons, floors, ceilings and step series under the roots that use any of `moving`. Each comparison is given
// as a < b, and an equality as two of those, so that no change in them is only for an instant.
std::vector<NodeId> switches_under(Graph& graph, std::vector<NodeId> roots, Uses moving);

struct SwitchPlan {
  // Switches that may change so often between them, in one step of the solver, without harm.
  struct Group {
    std::vector<std::size_t> members;  // positions in `rows`
    double harmless_changes;
  };

  LaneProgram program;
  std::vector<Row> rows;
  std::vector<Group> groups;
};

// Any change in a condition that decides what fires must be found.
SwitchPlan plan_conditions(LaneGraph& graph, const std::vector<NodeId>& conditions);
// The solver's error estimate sees one switch of a rate, but not a window that one opens and another closes within a
// step. Any change in one of the `counters` is taken for such a window.
SwitchPlan plan_windows(LaneGraph& graph, const std::vector<NodeId>& rates, const std::vector<NodeId>& counters);
// The signs of the denominators.
SwitchPlan plan_signs(LaneGraph& graph, const std::vector<NodeId>& quotients);

// Each function looks at the values in the table.
class SwitchWatch {
 public:
  SwitchWatch(const SwitchPlan& plan, LaneTable& table) : plan_(plan), table_(table), noted_(plan.rows.size()) {}

  bool empty() const { return noted_.empty(); }
  void note();
  // Whether a group has changed too often since the values were noted.
  bool passed_any();
  // After passed_any(), at an earlier time: whether the first of those changes has happened by then.
  bool passed_first();

 private:
  double change(std::size_t which) const;

  const SwitchPlan& plan_;
  LaneTable& table_;
  std::vector<double> noted_;
  std::vector<std::size_t> passed_;
};

}  // namespace clockrace
