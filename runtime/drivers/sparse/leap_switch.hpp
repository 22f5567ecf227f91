// Takes a sparse replicate through exact leaps while they cost less than single steps. Whether it leaps depends on that
// replicate alone.
//
// Leaps go on in slots of their own. They return to the replicate at a sample, a clock, or a firing that no leap can
// hold, and begin again after its next firing.
#pragma once

#include <clockrace/runtime/drivers/sparse/event_loop.hpp>
#include <clockrace/runtime/drivers/sparse_leaps/sparse_leap.hpp>

namespace clockrace {

class LeapSwitch {
 public:
  LeapSwitch(SparseReplicate& replicate, EventLoop& loop);

  // For a new replicate, once it has its log.
  void reset();
  // The number of firings at which single steps must pause.
  double next_check() const { return next_check_; }
  bool is_due() const { return r_.firings() >= next_check_ && !r_.stopped; }
  // Leaps for a while, or else puts the next check off. Throws PathFailure.
  void advance(double target);

 private:
  enum class Phase { single_steps, leaps, between_leaps };

  bool begin(double target);
  bool is_promising();
  void load();
  // Each returns the cost.
  double try_leap(double barrier);
  double leap();
  void end();
  void store();
  void put_off();

  SparseReplicate& r_;
  World& world_;
  EventLoop& loop_;
  const LeapScope& scope_;
  const bool is_named_;  // whoever names the method gets leaps wherever there can be any
  std::optional<SparseLeap> leap_;
  LeapOrder order_;
  std::vector<double> turnovers_;

  Phase phase_ = Phase::single_steps;
  bool follows_ = false;                                              // the replicate is taken through every firing
  double next_check_ = infinity, patience_ = 0, least_patience_ = 0;  // in firings
  double span_ = 0, candidate_cost_ = 0;
  double credit_ = 0;  // what leaps may still cost beyond single steps
  double saving_ = 0;  // since they began
  double room_ = 0;    // the firings that are left before `max_events`, or before a count could overflow
  std::uint32_t pending_ = none;
};

}  // namespace clockrace
