// Special functions for the laws, in the form of hazards so that neither tail is lost to rounding or underflow.
#pragma once

#include <clockrace/systems/laws/special/dual.hpp>
#include <clockrace/systems/laws/special/invert.hpp>

#include <functional>

namespace clockrace::kinds {

inline constexpr double log_root_two_pi = 0.91893853320467274178;

double log_gamma(double x);
Dual log_gamma(Dual x);

template <class T>
T log_beta(T a, T b) {
  return log_gamma(a) + log_gamma(b) - log_gamma(a + b);
}

// The standard normal law.
double normal_hazard(double z);
Dual normal_hazard(Dual z);
double normal_integrated_hazard(double z);
Dual normal_integrated_hazard(Dual z);
double normal_inverse(double integrated);

template <class T>
T normal_log_density(T z) {
  return -0.5 * z * z - log_root_two_pi;
}

// The gamma law of scale 1.
Hazards gamma_hazards(double shape, double x);
double gamma_integrated_hazard(double shape, double x);
Dual gamma_integrated_hazard(Dual shape, Dual x);
double gamma_inverse(double shape, double integrated);

// The beta law on (0, 1).
double beta_integrated_hazard(double a, double b, double x);
Dual beta_integrated_hazard(Dual a, Dual b, Dual x);
double beta_inverse(double a, double b, double integrated);

// The integral over (0, 1) of a function that may be singular at the ends.
double integrate_unit(const std::function<double(double)>& function);

}  // namespace clockrace::kinds
