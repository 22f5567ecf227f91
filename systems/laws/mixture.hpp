// One of several laws, chosen in proportion to its weight.
#pragma once

#include <clockrace/systems/laws/arrivals.hpp>
#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

// The logarithm of a sum, from its terms' logarithms.
class LogSum {
 public:
  void add(double term) {
    if (term == -infinity || total_ == infinity) return;
    total_ = std::max(total_, term) + log1p(exp(-std::abs(total_ - term)));
  }
  double total() const { return total_; }

 private:
  double total_ = -infinity;
};

struct Mixture : LawTable {
  // Only those of positive weight.
  std::vector<Law> parts;
  std::vector<double> weights;
  double first = infinity, last = -infinity, typical = 0;
  bool atoms = false;

  static constexpr std::string_view name = "mixture";
  static constexpr Signature signatures[] = {{{"weights", Range::vector}, {"laws", Range::laws}}};
  static auto make(std::size_t, std::span<const Given> given, LawUse) {
    return std::make_shared<Mixture>(given[0].values, given[1].laws);
  }

  Mixture(const std::vector<double>& given_weights, const std::vector<Law>& laws) {
    const std::vector<double> shares = normalised_weights(name, given_weights, laws.size());
    for (std::size_t i = 0; i < laws.size(); ++i) {
      if (phase_size(laws[i]) > 0) refuse(name, "map and rap carry a phase, so they cannot be mixed");
      if (shares[i] == 0) continue;
      parts.push_back(laws[i]);
      weights.push_back(shares[i]);
      first = std::min(first, clockrace::first_age(laws[i]));
      last = std::max(last, clockrace::last_age(laws[i]));
      atoms = atoms || clockrace::has_atoms(laws[i]);
      const double median = clockrace::inverse_survival(laws[i], 0.5);
      if (median < infinity) typical += shares[i] * median;
    }
  }

  double first_age() const { return first; }
  double last_age() const { return last; }
  bool has_atoms() const { return atoms; }

  double integrated_hazard(double age) const {
    double cdf = 0;
    LogSum survival;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const double integrated = clockrace::integrated_hazard(parts[i], age);
      cdf -= weights[i] * expm1(-integrated);
      survival.add(log(weights[i]) - integrated);
    }
    return cdf < 0.5 ? -log1p(-cdf) : -survival.total();
  }

  // The logarithms of the density and of the atoms' mass at an age.
  std::array<double, 2> log_density_and_mass(double age) const {
    std::array<LogSum, 2> sums;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const bool atom = atoms && clockrace::has_atoms(parts[i]) && clockrace::hazard(parts[i], age) == infinity;
      sums[atom].add(log(weights[i]) + clockrace::log_density(parts[i], age));
    }
    return {sums[0].total(), sums[1].total()};
  }
  double log_density(double age) const {
    const auto [density, mass] = log_density_and_mass(age);
    return mass > -infinity ? mass : density;
  }
  Hazards hazards(double age) const {
    const auto [density, mass] = log_density_and_mass(age);
    const double integrated = integrated_hazard(age);
    return {integrated, mass > -infinity ? infinity : exp(density + integrated)};
  }
  double hazard(double age) const { return hazards(age).hazard; }
  double inverse(double integrated) const {
    return invert(integrated, first, last, typical, [&](double age) { return hazards(age); });
  }

  double mean() const {
    double total = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) total += weights[i] * clockrace::mean(parts[i]);
    return total;
  }
  double draw(Variates& variates) const {
    return clockrace::draw(parts[index_at(weights, variates.uniform())], variates);
  }
  std::string arguments() const {
    std::string text;
    for (const Law& part : parts) text += (text.empty() ? "" : ", ") + call_text(part);
    return "weights=" + list_text(weights) + ", laws=[" + text + "]";
  }
};

}  // namespace clockrace::kinds
