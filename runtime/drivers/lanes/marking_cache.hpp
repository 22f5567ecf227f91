#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>

namespace clockrace {

// What weigh() gave for the markings that a lone lane has met, and which of them each outcome has led to. A replicate
// that keeps to few markings then takes a step without evaluating anything.
class MarkingCache {
 public:
  // A marking is a run of numbers, which lasts until the next call that returns one.
  enum Field : std::size_t {
    total,          // of its selection: that of the immediates if any is enabled, or else that of the hazards
    hazard,         // infinite if an immediate is enabled, and NaN if the marking needs attention
    first_outcome,  // of its selection
    sums            // then the wanted clocks, the accumulated rows and the inputs
  };

  MarkingCache(const Net& net, const LanePlan& plan);

  std::size_t runners() const { return runners_; }  // running sums in each marking
  std::size_t wanted() const { return sums + runners_; }
  std::size_t accumulated() const { return wanted() + plan_.delays.size(); }

  // The marking of the table's one lane.
  const double* find(LaneTable& table);

  // The same, just after a firing with no `do`. `way` is the winner of the selection, or runners() plus the delay.
  const double* follow(const double* from, std::size_t way, LaneTable& table) {
    const double* next = links(from)[way];
    return next ? next : link(from, way, table);
  }

  std::size_t evaluations() const { return evaluations_; }

 private:
  const double** links(const double* marking) { return &links_[static_cast<std::size_t>(marking - numbers_.get())]; }
  const double* link(const double* from, std::size_t way, LaneTable& table);
  void make_room();
  const double* add(LaneTable& table);

  const Net& net_;
  const LanePlan& plan_;
  std::size_t runners_, inputs_, size_, room_, used_;
  std::unique_ptr<double[]> numbers_;
  std::unique_ptr<const double*[]> links_;  // beside the numbers
  std::vector<std::uint32_t> by_hash_;      // where the last marking with each hash ends, or 0
  std::size_t evaluations_ = 0, clearings_ = 0;
};

}  // namespace clockrace
