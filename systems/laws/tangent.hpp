// The derivatives of laws with tables. Mixtures and piecewise laws have exact ones, and the rest are differenced.
#pragma once

#include <clockrace/systems/laws/law_form.hpp>
#include <clockrace/systems/laws/special/dual.hpp>

namespace clockrace {

// A kind's functions over dual numbers, before any truncation or shift.
struct TableSlopes {
  virtual ~TableSlopes() = default;
  virtual kinds::Dual integrated_hazard(kinds::Dual age) const = 0;
  virtual kinds::Dual log_density(kinds::Dual age) const = 0;
};

// Each throws InputError if the direction leads to firings that the law itself never has.
std::shared_ptr<const TableSlopes> mixture_slopes(const Law& law, std::vector<kinds::Dual> weights,
                                                  std::vector<LawTangent> parts);
std::shared_ptr<const TableSlopes> piecewise_slopes(std::vector<kinds::Dual> times, std::vector<kinds::Dual> rates);
void require_firings(std::string_view law, kinds::Dual rate);

// For a tangent that has neighbours.
double log_density_difference(const LawTangent& tangent, double age, double age_slope);
double integrated_hazard_difference(const LawTangent& tangent, double age, double age_slope);

// How far the other law's integrated hazard is from this one's, at a typical age. NaN if the law seldom fires.
double separation(const Law& law, const Law& other);

// Between these separations, a central difference loses neither to rounding nor to curvature.
inline constexpr double least_separation = 1e-9, most_separation = 1e-3;

}  // namespace clockrace
