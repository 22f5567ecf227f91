// The pass over a sparse net with which a leap begins: budgets for the flows, brackets for the counts, and bounds on
// the hazards.
//
// A flow that is expected to fire in the leap gets a budget of firings. What the other flows do to a count must stay
// within its slack. A bracket reaches as far as those allow, so it holds until a firing exceeds a budget or a slack.
#pragma once

#include <clockrace/runtime/drivers/sparse_leaps/sparse_leap_plan.hpp>

namespace clockrace {

class LeapBounds {
 public:
  LeapBounds(const Net& net, const SparsePlan& sparse, SparseLeapPlan& plan);

  // From the slots' time to the horizon. Returns false if the brackets leave a hazard unbounded or an alarm undecided.
  bool compute(double* slots, double horizon);

  // The place in `slacks` of what a change uses up.
  static std::size_t side_of(const Amount& change) { return 2 * std::size_t{change.row} + (change.amount > 0); }

  // Beside the flows.
  std::vector<double> budgets, floors, ceilings;
  std::vector<double> doubts;  // running sums of what is not certain, with 0 before them

  std::vector<double> slacks;  // for each slot: how far it may fall, and how far it may rise
  double budget = 0;           // of all flows
  double waste = 0;            // the rate of candidates that a shorter leap would spare

 private:
  struct Flux {
    double budgeted = 0, other = 0;  // in tokens; the second is only expected
  };

  void allot_budgets(double span);
  void bracket_counts(double* slots);
  bool has_alarm(const double* slots);
  void add_up_doubts();

  const Net& net_;
  const SparsePlan& sparse_;
  SparseLeapPlan& plan_;
  double deviations_;
  std::vector<double> hazards_, terms_;
  std::vector<Flux> fluxes_;  // beside the slacks
};

}  // namespace clockrace
