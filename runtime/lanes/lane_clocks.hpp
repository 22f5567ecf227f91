#pragma once

#include <clockrace/runtime/lanes/lane_plan.hpp>
#include <clockrace/systems/steps.hpp>

#include <deque>

namespace clockrace {

// One replicate's supply of durations for the delays of a lane plan. Each law fills its own buffer with SIMD, a few
// values at first and more as the replicate goes on.
class Durations {
 public:
  explicit Durations(const LanePlan& plan) : supplies_(plan.delays.size()) {}

  void reset() {
    for (Supply& supply : supplies_) supply.next = supply.size = 0;
  }

  bool has(std::size_t delay) const { return supplies_[delay].next < supplies_[delay].size; }
  double take(std::size_t delay) { return supplies_[delay].values[supplies_[delay].next++]; }

  // Throws PathFailure if the law's numbers are out of range.
  void refill(std::size_t delay, const Net& net, Instance instance, State state, LawCache& cache, Variates& variates);

 private:
  struct Supply {
    std::uint32_t next = 0, size = 0;
    std::array<double, 128> values{};
    Law law;
    std::vector<double> phase;
  };

  std::vector<Supply> supplies_;
};

// For an event log: numbers the tokens of the places with clocks, which the lanes know only by rank.
class TokenNumbers {
 public:
  void reset(std::size_t places) { places_.assign(places, {}); }

  std::int64_t number(std::size_t place, double rank, bool taken);

 private:
  struct Place {
    std::deque<std::int64_t> present;
    std::int64_t arrived = 0;
  };

  std::vector<Place> places_;
};

}  // namespace clockrace
