#pragma once

#include <clockrace/components/formula.hpp>

#include <utility>

namespace clockrace {

double series_value(const Series& series, double time);
double series_slope(const Series& series, double time);

// The least and greatest values on [from, to].
std::pair<double, double> series_range(const Series& series, double from, double to);

// Whether a knot lies in (from, to].
bool series_has_knot(const Series& series, double from, double to);

}  // namespace clockrace
