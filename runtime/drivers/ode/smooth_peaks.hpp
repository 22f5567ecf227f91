// The peaks of values that move smoothly with the solution, found through a step's dense output.
#pragma once

#include <clockrace/runtime/drivers/flows/stepped_driver.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

namespace clockrace {

// A condition is no such value: the driver stops where it changes.
class SmoothPeaks {
 public:
  // load(time) puts the solution at that time in the table's one lane.
  SmoothPeaks(const Net& net, const SteppedPlan& plan, LaneTable& table, std::function<void(double)> load);

  // Within one step. It leaves the table at any time.
  void search(double from, double to);

 private:
  struct Element {
    const Derived* maximum;
    std::uint32_t k;
  };
  static constexpr std::size_t points = 5;

  void load(double time);
  double value(const Element& element) { return evaluate(element.maximum->body, table_.state(0), element.k); }
  void refine(const Element& element, std::span<const double> values, double from, double gap);

  const Net& net_;
  const SteppedPlan& plan_;
  LaneTable& table_;
  std::function<void(double)> load_;
  std::vector<Element> elements_;
  std::vector<double> values_;  // [element, point]
};

}  // namespace clockrace
