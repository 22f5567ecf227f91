#include <clockrace/systems/laws/tangent.hpp>

#include <clockrace/systems/laws/kinds/kind.hpp>

#include <algorithm>

namespace clockrace {
namespace {

using kinds::Dual;

// f = sum(w_i f_i), and the survival likewise.
class MixtureSlopes final : public TableSlopes {
 public:
  MixtureSlopes(const Law& law, std::vector<Dual> weights, std::vector<LawTangent> parts)
      : law_{.kind = law.kind, .table = law.table}, weights_(std::move(weights)), parts_(std::move(parts)) {
    Dual total = 0;
    for (const Dual weight : weights_) total = total + weight;
    for (Dual& weight : weights_) weight = weight / total;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const Law& part = parts_[i].law;
      if (first_age(part) < first_age(law_) || last_age(part) > last_age(law_)) require_firings("mixture", weights_[i]);
    }
  }

  // The weights' slopes add up to 0, so each part's share of the survival may have 1 taken off.
  Dual integrated_hazard(Dual age) const override {
    const double whole = clockrace::integrated_hazard(law_, age.value);
    if (whole == 0 || whole == infinity) return whole;
    double slope = 0;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const double excess = whole - clockrace::integrated_hazard(parts_[i].law, age.value);
      slope -= along(weights_[i], [&] { return std::expm1(excess); });
      if (const double share = share_of(i, excess); share > 0)
        slope += share * integrated_hazard_slope(parts_[i], age.value, age.slope);
    }
    return {whole, slope};
  }

  Dual log_density(Dual age) const override {
    const double whole = clockrace::log_density(law_, age.value);
    if (!std::isfinite(whole)) return whole;
    double slope = 0;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const double excess = clockrace::log_density(parts_[i].law, age.value) - whole;
      slope += along(weights_[i], [&] { return std::exp(excess); });
      if (const double share = share_of(i, excess); share > 0)
        slope += share * log_density_slope(parts_[i], age.value, age.slope);
    }
    return {whole, slope};
  }

 private:
  double share_of(std::size_t part, double excess) const { return std::exp(std::log(weights_[part].value) + excess); }

  Law law_;
  std::vector<Dual> weights_;
  std::vector<LawTangent> parts_;
};

class PiecewiseSlopes final : public TableSlopes {
 public:
  PiecewiseSlopes(std::vector<Dual> times, std::vector<Dual> rates)
      : times_(std::move(times)), rates_(std::move(rates)) {
    for (const Dual rate : rates_) require_firings("piecewise", rate);
    for (std::size_t i = 1; i < times_.size(); ++i)
      reached_.push_back(reached_.back() + rates_[i - 1] * (times_[i] - times_[i - 1]));
  }

  Dual integrated_hazard(Dual age) const override {
    if (age <= times_.front()) return 0;
    if (age == infinity) return infinity;
    const std::size_t i = piece(age);
    return reached_[i] + rates_[i] * (age - times_[i]);
  }

  Dual log_density(Dual age) const override {
    if (age < times_.front() || age == infinity) return -infinity;
    return log(rates_[piece(age)]) - integrated_hazard(age);
  }

 private:
  std::size_t piece(Dual age) const { return std::upper_bound(times_.begin(), times_.end(), age) - times_.begin() - 1; }

  std::vector<Dual> times_, rates_;
  std::vector<Dual> reached_{Dual(0)};  // the integrated hazard at each of the times
};

// 0 where the function is infinite, as with dual numbers.
double finite_or_zero(double slope) { return std::isfinite(slope) ? slope : 0; }

double between_neighbours(double (*function)(const Law&, double), const LawTangent& tangent, double age) {
  return (function(tangent.above, age) - function(tangent.below, age)) / tangent.step;
}

// The step is a small part both of the age so far and of the time to come.
double log_density_by_age(const Law& law, double age) {
  const double step = 1e-5 * std::min(age - first_age(law), 1 / hazard(law, age));
  const double before = age - step, after = age + step;
  return (log_density(law, after) - log_density(law, before)) / (after - before);
}

}  // namespace

std::shared_ptr<const TableSlopes> mixture_slopes(const Law& law, std::vector<Dual> weights,
                                                  std::vector<LawTangent> parts) {
  return std::make_shared<MixtureSlopes>(law, std::move(weights), std::move(parts));
}

std::shared_ptr<const TableSlopes> piecewise_slopes(std::vector<Dual> times, std::vector<Dual> rates) {
  return std::make_shared<PiecewiseSlopes>(std::move(times), std::move(rates));
}

void require_firings(std::string_view law, Dual rate) {
  if (rate.value == 0 && rate.slope != 0)
    kinds::refuse(law, "a score moves a rate or weight that is 0, and would be biased by the firings it never sees");
}

double log_density_difference(const LawTangent& tangent, double age, double age_slope) {
  const double by_age = age_slope == 0 ? 0 : age_slope * log_density_by_age(tangent.law, age);
  return finite_or_zero(between_neighbours(log_density, tangent, age)) + finite_or_zero(by_age);
}

double integrated_hazard_difference(const LawTangent& tangent, double age, double age_slope) {
  const double by_age = age_slope == 0 ? 0 : age_slope * hazard(tangent.law, age);
  return finite_or_zero(between_neighbours(integrated_hazard, tangent, age) + by_age);
}

double separation(const Law& law, const Law& other) {
  constexpr double typical_hazard = 0.25;  // at 1, a Weibull law's shape makes no difference
  const double age = inverse_integrated_hazard(law, typical_hazard);
  return std::abs(integrated_hazard(other, age) - integrated_hazard(law, age));
}

}  // namespace clockrace
