// The axes of a chart: where values go, and their ticks.
#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace clockrace {

struct Extent {
  double low = INFINITY, high = -INFINITY;

  // Leaves out what is not finite, or nearly not.
  void add(const std::vector<double>& values);
};

// Pixels, with their labels.
using Ticks = std::vector<std::pair<double, std::string>>;

std::string tick_label(double value, int digits);

class Scale {
 public:
  // Maps the extent to these pixels. With `round_ends` the axis runs from tick to tick.
  Scale(Extent extent, double from, double to, bool logarithmic, bool round_ends);

  double operator()(double value) const { return from_ + (warped(value) - low_) / (high_ - low_) * (to_ - from_); }

  // At multiples of 1, 2 or 5 times a power of ten.
  Ticks ticks() const;
  // For days from this date: at whole hours, days, weeks, months or years.
  Ticks date_ticks(double start) const;

 private:
  double warped(double value) const { return logarithmic_ ? std::log10(value) : value; }

  double from_, to_, low_, high_, step_;
  bool logarithmic_;
};

}  // namespace clockrace
