// An atom at each of some values.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

#include <map>
#include <numeric>

namespace clockrace::kinds {

struct Empirical : LawTable {
  // Distinct and ascending, with positive masses.
  std::vector<double> values, masses;
  std::vector<Tails<double>> after;

  static constexpr std::string_view name = "empirical";
  static constexpr Parameter sample{"values", Range::vector, true};
  static constexpr Signature signatures[] = {{sample}, {sample, {"weights", Range::vector}}};
  static constexpr bool can_tie = true;
  static auto make(std::size_t signature, std::span<const Given> given, LawUse use) {
    const auto& observed = given[0].values;
    return std::make_shared<Empirical>(
        observed, signature == 0 ? std::vector<double>(observed.size(), 1.0) : given[1].values, use);
  }

  Empirical(const std::vector<double>& observed, const std::vector<double>& weights, LawUse use) {
    if (observed.empty()) refuse(name, "values is empty");
    const std::vector<double> shares = normalised_weights(name, weights, observed.size());
    std::map<double, double> atoms;
    for (std::size_t i = 0; i < observed.size(); ++i) {
      check_range(name, {"values", Range::location}, observed[i], use);
      if (shares[i] > 0) atoms[observed[i]] += shares[i];
    }
    double below = 0, above = 0;
    for (const auto& [value, mass] : atoms) {
      values.push_back(value);
      masses.push_back(mass);
      after.push_back({below += mass, 0});
    }
    for (std::size_t i = values.size(); i-- > 0; above += masses[i]) after[i].survival = above;
  }

  // The last atom that is not after an age in the support.
  std::size_t atom(double age) const {
    return std::upper_bound(values.begin(), values.end(), age) - values.begin() - 1;
  }

  double first_age() const { return values.front(); }
  double last_age() const { return values.back(); }
  bool has_atoms() const { return true; }
  Tails<double> tails(double age) const { return after[atom(age)]; }
  double hazard(double age) const { return values[atom(age)] == age ? infinity : 0; }
  double log_density(double age) const {
    const std::size_t i = atom(age);
    return values[i] == age ? log(masses[i]) : -infinity;
  }
  double quantile(Tails<double> target) const {
    const auto before = [&](const Tails<double>& at) { return at.survival > target.survival; };
    return values[std::partition_point(after.begin(), after.end(), before) - after.begin()];
  }
  double mean() const { return std::inner_product(values.begin(), values.end(), masses.begin(), 0.0); }
  std::string arguments() const { return "values=" + list_text(values) + ", weights=" + list_text(masses); }
};

}  // namespace clockrace::kinds
