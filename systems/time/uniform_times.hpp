// Times that are spread evenly over an interval.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace clockrace {

// The time that is a share of the way through an interval. Rounding never takes it past the end.
inline double time_at(double share, double from, double to) { return std::min(from + share * (to - from), to); }

struct DealtFiring {
  double share;  // of the time from the start to the end
  std::uint32_t flow;
};

// Sorts by bins, which leaves little for an insertion sort. Firings at one time keep their order.
class UniformSorter {
 public:
  // `list(add)` must call add(firing) for each of the `count` firings. It runs twice: to count, and to fill.
  void sort(std::size_t count, const auto& list, std::vector<DealtFiring>& order) {
    const auto bins = static_cast<double>(4 * count);
    const auto bin_of = [&](DealtFiring x) { return static_cast<std::int64_t>(x.share * bins); };
    bins_.assign(4 * count + 2, 0);
    list([&](DealtFiring x) { ++bins_[bin_of(x) + 1]; });
    std::partial_sum(bins_.begin(), bins_.end(), bins_.begin());
    order.resize(count);
    list([&](DealtFiring x) { order[bins_[bin_of(x)]++] = x; });
    for (std::size_t k = 1; k < count; ++k)
      for (std::size_t at = k; at > 0 && order[at].share < order[at - 1].share; --at)
        std::swap(order[at], order[at - 1]);
  }

 private:
  std::vector<std::uint32_t> bins_;
};

}  // namespace clockrace
