// One exact leap of a sparse net, on slots of its own.
//
// Each flow's certain firings are drawn for the whole leap, and are uniform over it. A doubtful candidate does not end
// the leap: binomial draws say how many of those have come by then, but only for the flows that move what its hazard
// reads. The leap ends at its horizon, or at the first firing that exceeds a budget or a slack. That is a stopping
// time, so what was drawn beyond it may be forgotten.
#pragma once

#include <clockrace/components/random_stream.hpp>
#include <clockrace/runtime/drivers/sparse_leaps/leap_bounds.hpp>
#include <clockrace/runtime/drivers/sparse_leaps/leap_order.hpp>

namespace clockrace {

class SparseLeap {
 public:
  SparseLeap(const Net& net, const SparsePlan& sparse);

  // Takes a replicate's slots over.
  void load(const double* values, const Stream& counts, const Stream& candidates, bool keeps_batches);
  const double* slots() const { return slots_.data(); }
  double now() const { return slots_[slot::time]; }
  const SparseLeapPlan& plan() const { return plan_; }

  // Returns false if there can be no leap to this horizon with no more than so many firings.
  bool prepare(double horizon, double most_firings);
  // In the prepared leap, as an expected number.
  double wasted_candidates() const { return bounds_.waste * (end_ - now()); }

  struct Outcome {
    double firings = 0, hidden = 0;
    double candidates = 0, cost = 0;   // the cost is theirs
    std::uint32_t pending = none;      // a channel that is to fire now, and cannot do so in a leap
    std::vector<FiringBatch> batches;  // all the firings, if they are kept
  };
  const Outcome& take();

 private:
  // The certain firings that a flow has still to make.
  struct Coming {
    double count = 0, from = 0, to = 0;
    double spare = 0;  // of its budget, after those
  };

  double most_cost() const;
  void draw_certain();
  void fire(std::uint32_t flow, double count, double from, double to);
  void catch_up(double time);
  void list_reads(const Formula& formula, std::uint32_t row);
  void list_slot(std::uint32_t block, std::uint32_t slot);
  double hazard_now(Instance instance);
  void keep_to_budget(std::uint32_t flow);
  void end_now();
  void try_candidate();
  void fire_doubtful(std::uint32_t flow);

  const Net& net_;
  const SparsePlan& sparse_;
  SparseLeapPlan plan_;
  LeapBounds bounds_;
  std::vector<double> slots_;
  LaneTable draws_;  // of one lane: a generator, and then counts
  Variates variates_;
  bool keeps_batches_ = false;

  double end_ = 0;
  std::uint32_t last_ = none;  // the flow whose certain firing ends the leap
  std::vector<Coming> coming_;
  Outcome outcome_;

  // What the present candidate needs.
  std::uint64_t candidate_ = 0;
  std::vector<std::uint64_t> listed_slots_, listed_flows_;  // the last candidate to need each
  std::vector<std::uint32_t> lagging_;                      // flows
  std::vector<std::pair<const Derived*, std::uint32_t>> stale_;
};

}  // namespace clockrace
