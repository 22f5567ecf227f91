#include <clockrace/systems/expression/series.hpp>

#include <clockrace/systems/time/decimal_time.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

// A time's place in a series: `passed` knots lie at or before it, within its period.
struct Position {
  double time;
  double cycle;
  std::size_t passed;
};

Position locate(const Series& series, double time) {
  double cycle = 0;
  if (series.period > 0) {
    cycle = std::floor((time - series.times.front()) / series.period);
    // The time 3.3 is at the knot 0.3 of a period of 1, and 0.6 starts a period of 0.2.
    if (decimal_time((cycle + 1) * series.period + series.times.front()) <= time) ++cycle;
    time = std::max(decimal_difference(time, cycle * series.period), series.times.front());
  }
  const auto next = std::upper_bound(series.times.begin(), series.times.end(), time);
  return {time, cycle, static_cast<std::size_t>(next - series.times.begin())};
}

double slope_at(const Series& series, const Position& at) {
  if (!series.linear || at.passed == 0) return 0;
  const std::size_t last = at.passed - 1;
  if (at.passed < series.times.size())
    return (series.values[at.passed] - series.values[last]) / (series.times[at.passed] - series.times[last]);
  const double gap = series.times.front() + series.period - series.times[last];
  return series.period > 0 && gap > 0 ? (series.values.front() - series.values[last]) / gap : 0;
}

double value_at(const Series& series, const Position& at) {
  if (at.passed == 0) return series.values.front();
  const double from = series.values[at.passed - 1], slope = slope_at(series, at);
  if (slope == 0) return from;
  // Rounding must not carry a ramp past its end, which may be 0.
  const auto [low, high] = std::minmax(from, series.values[at.passed % series.values.size()]);
  return std::clamp(from + slope * (at.time - series.times[at.passed - 1]), low, high);
}

}  // namespace

double series_value(const Series& series, double time) {
  return std::isnan(time) ? time : value_at(series, locate(series, time));
}

double series_slope(const Series& series, double time) { return slope_at(series, locate(series, time)); }

std::pair<double, double> series_range(const Series& series, double from, double to) {
  const std::size_t knots = series.times.size();
  if (!(to - from < (series.period > 0 ? series.period : HUGE_VAL))) {
    const auto [low, high] = std::minmax_element(series.values.begin(), series.values.end());
    return {*low, *high};
  }
  const Position start = locate(series, from), end = locate(series, to);
  std::pair<double, double> range = std::minmax({value_at(series, start), value_at(series, end)});
  for (std::size_t k = start.passed; k < end.passed + (end.cycle > start.cycle ? knots : 0); ++k) {
    const double value = series.values[k < knots ? k : k - knots];
    range = {std::min(range.first, value), std::max(range.second, value)};
  }
  return range;
}

bool series_has_knot(const Series& series, double from, double to) {
  if (!(to - from < (series.period > 0 ? series.period : HUGE_VAL))) return true;
  const Position start = locate(series, from), end = locate(series, to);
  return start.passed != end.passed || start.cycle != end.cycle;
}

}  // namespace clockrace
