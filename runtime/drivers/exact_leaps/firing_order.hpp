// The order of a leap's firings, as a function of a key. A stretch of them is halved in time, again and again, and
// those of a short stretch get uniform times. Any part can be worked out alone, and is the same for whoever asks.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/time/uniform_times.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace {

struct Stretch {
  double from = 0, to = 0;
  std::uint64_t key = 0;
};

class FiringOrder {
 public:
  explicit FiringOrder(const Net& net);

  bool is_short(std::span<const double> firings) const;
  // Fills `early`, and leaves the rest in `firings`.
  std::pair<Stretch, Stretch> halve(const Stretch& stretch, std::span<double> firings, std::span<double> early);

  // Of a short stretch: the share of its time at which each firing comes, flow by flow.
  std::span<const double> shares(const Stretch& stretch, std::span<const double> firings);
  // Those in order, and then an entry for the stretch's end, of no flow.
  std::span<const DealtFiring> sorted(std::span<const double> shares, std::span<const double> firings);

 private:
  double most_at_once_;
  Variates variates_;
  std::vector<double> shares_;
  std::vector<DealtFiring> order_;
  UniformSorter sorter_;
};

// Sums side by side do not wait for one another.
double sum_of(std::span<const double> values);

}  // namespace clockrace
