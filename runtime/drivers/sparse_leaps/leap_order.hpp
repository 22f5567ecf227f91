// Puts the firings of a sparse leap in order, for what needs every one of them.
#pragma once

#include <clockrace/systems/time/uniform_times.hpp>
#include <clockrace/systems/variates.hpp>

#include <functional>
#include <vector>

namespace clockrace {

// So many firings of a channel, at uniform times in an interval that may be a point.
struct FiringBatch {
  std::uint32_t channel;
  double count, from, to;
};

class LeapOrder {
 public:
  using Follow = std::function<void(std::uint32_t channel, double time)>;

  // Its own stream, so that it changes no path.
  Variates variates;

  // Gives the firings from `from` to `to`. Those at one time keep the order of their batches.
  void deal(const std::vector<FiringBatch>& batches, double from, double to, const Follow& follow);

 private:
  void deal_in_halves(const std::vector<FiringBatch>& batches, double from, double to, const Follow& follow);

  std::vector<DealtFiring> drawn_, sorted_;
  UniformSorter sorter_;
};

}  // namespace clockrace
