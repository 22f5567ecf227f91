// What describes a matrix law: its moments and correlations.
#pragma once

#include <clockrace/components/law.hpp>

#include <string>
#include <vector>

namespace clockrace {

// Of the stationary process, before any truncation or shift.
struct Descriptors {
  // The phase's stationary laws.
  std::vector<double> after_arrival, at_any_time;
  double rate = 0;
  // The gaps' squared coefficient of variation.
  double scv = 0;
  // The limit of the count's variance over its mean.
  double dispersion = 0;
  // E[X], E[X^2], ...; and the gaps' correlation at the lags 1, 2, ...
  std::vector<double> moments, autocorrelations;
};

// For ph, me, map and rap. Throws InputError for other laws, and if the stationary law is not unique.
Descriptors descriptors(const Law& law, std::size_t moments = 3, std::size_t lags = 3);
// The same as text, with a line end before each line; "" for any other law.
std::string descriptor_text(const Law& law);

}  // namespace clockrace
