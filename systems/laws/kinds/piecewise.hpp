// The hazard is rates[i] from times[i] on, and 0 before times[0]. If the last rate is 0 it may never fire.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

struct Piecewise : LawTable {
  std::vector<double> times, rates;
  // The integrated hazard at each of the times.
  std::vector<double> reached{0};

  static constexpr std::string_view name = "piecewise";
  static constexpr Signature signatures[] = {{{"times", Range::vector, true}, {"rates", Range::vector}}};
  static auto make(std::size_t, std::span<const Given> given, LawUse use) {
    return std::make_shared<Piecewise>(given[0].values, given[1].values, use);
  }

  Piecewise(std::vector<double> starts, std::vector<double> hazards, LawUse use)
      : times(std::move(starts)), rates(std::move(hazards)) {
    if (times.empty() || times.size() != rates.size())
      refuse(name, "times and rates must be equally long, and not empty: each rate starts at its time");
    for (const double time : times) check_range(name, {"times", Range::location}, time, use);
    for (const double rate : rates) check_range(name, {"rates", Range::non_negative}, rate);
    for (std::size_t i = 1; i < times.size(); ++i) {
      if (times[i] <= times[i - 1]) refuse(name, "times must increase");
      reached.push_back(reached.back() + rates[i - 1] * (times[i] - times[i - 1]));
    }
  }

  std::size_t piece(double age) const { return std::upper_bound(times.begin(), times.end(), age) - times.begin() - 1; }

  double first_age() const { return times.front(); }
  double integrated_hazard(double age) const {
    const std::size_t i = piece(age);
    return reached[i] + rates[i] * (age - times[i]);
  }
  double hazard(double age) const { return rates[piece(age)]; }
  double inverse(double integrated) const {
    const std::size_t i = std::lower_bound(reached.begin(), reached.end(), integrated) - reached.begin() - 1;
    return rates[i] > 0 ? times[i] + (integrated - reached[i]) / rates[i] : infinity;
  }
  double mean() const {
    double total = times.front();
    for (std::size_t i = 0; i + 1 < times.size(); ++i) {
      const double width = times[i + 1] - times[i];
      total += exp(-reached[i]) * (rates[i] > 0 ? -expm1(-rates[i] * width) / rates[i] : width);
    }
    return rates.back() > 0 ? total + exp(-reached.back()) / rates.back() : infinity;
  }
  std::string arguments() const { return "times=" + list_text(times) + ", rates=" + list_text(rates); }
};

}  // namespace clockrace::kinds
