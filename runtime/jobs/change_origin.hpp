#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// What the first sample of each recorded change(x) is measured from: x at time 0, before anything has fired. So the
// changes of a count add up to the count, with the firings at time 0.
class ChangeOrigin {
 public:
  explicit ChangeOrigin(const Net& net);

  // `start` is a Starter's values.
  void set(const std::vector<double>& start);
  double value(const Derived& change, std::uint32_t k) const { return values_[change.previous + k]; }

 private:
  const Net& net_;
  std::vector<std::uint32_t> needed_;  // derived values; none if no change is recorded
  std::vector<double> values_;
};

}  // namespace clockrace
