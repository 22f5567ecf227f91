#include <clockrace/systems/laws/special.hpp>

#include <boost/math/quadrature/tanh_sinh.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include <numbers>

namespace clockrace::families {
namespace {

namespace math = boost::math;
namespace policies = boost::math::policies;
using Policy =
    policies::policy<policies::promote_double<false>, policies::overflow_error<policies::ignore_error>,
                     policies::pole_error<policies::ignore_error>, policies::domain_error<policies::ignore_error>,
                     policies::evaluation_error<policies::ignore_error>>;
using std::numbers::ln2, std::numbers::sqrt2;

// Below this survival, series for its logarithm take over.
constexpr double far_survival = 1e-280, far_z = 30;
constexpr double rounding = 0x1p-54;

// 1 + r(1) + r(1) r(2) + ..., for ratios that make it converge.
template <class Ratio>
double ratio_series(Ratio ratio) {
  double sum = 1, term = 1;
  for (double k = 1; std::abs(term) > rounding * sum; ++k) sum += term *= ratio(k);
  return sum;
}

// Incomplete gamma and beta functions have no closed derivative in their shapes. Their logarithms are smooth on the
// scale of min(shape, sqrt(shape)), and a central difference is good to about 1e-9.
template <class Function>
double shape_derivative(double shape, double value, Function function) {
  if (value == 0) return 0;
  const double step = 1e-5 * std::min(shape, sqrt(shape));
  return value * log(function(shape + step) / function(shape - step)) / (2 * step);
}

bool is_small_whole(double shape) { return shape <= 32 && shape == static_cast<int>(shape); }

// The survival is exp(-x) times the first `shape` terms of the series of exp(x). The CDF has the other terms.
Hazards erlang_hazards(int shape, double x) {
  double head = 1, term = 1;
  for (int k = 1; k < shape; ++k) head += term *= x / k;
  const double integrated = x - log(head);
  if (integrated > x / 64) return {integrated, term / head};
  const double tail = term * x / shape * ratio_series([&](double k) { return x / (shape + k); });
  return {log1p(tail / head), term / head};
}

Hazards far_gamma_hazards(double shape, double x) {
  const double mills = ratio_series([&](double k) { return (shape - k) / x; });
  return {x - (shape - 1) * log(x) + log_gamma(shape) - log(mills), 1 / mills};
}

constexpr double largest_erlang_age = 1e9;  // beyond it x^31 nears overflow

}  // namespace

double log_gamma(double x) { return math::lgamma(x, Policy()); }

Dual log_gamma(Dual x) {
  return {log_gamma(x.value), along(x, [&] { return math::digamma(x.value, Policy()); })};
}

double normal_hazard(double z) {
  if (z < far_z) return exp(normal_log_density(z)) / (0.5 * std::erfc(z / sqrt2));
  double fraction = z;  // Laplace's: z + 1 / (z + 2 / (z + ...))
  for (int k = 8; k > 0; --k) fraction = z + k / fraction;
  return fraction;
}

Dual normal_hazard(Dual z) {
  const double hazard = normal_hazard(z.value);
  return {hazard, hazard * (hazard - z.value) * z.slope};
}

double normal_integrated_hazard(double z) {
  if (z < 0) return -log1p(-0.5 * std::erfc(-z / sqrt2));
  if (z < far_z) return -log(0.5 * std::erfc(z / sqrt2));
  return log(normal_hazard(z)) - normal_log_density(z);
}

Dual normal_integrated_hazard(Dual z) { return {normal_integrated_hazard(z.value), normal_hazard(z.value) * z.slope}; }

double normal_inverse(double integrated) {
  if (integrated < ln2) return -sqrt2 * math::erfc_inv(-2 * expm1(-integrated), Policy());
  if (integrated < far_z * far_z / 2) return sqrt2 * math::erfc_inv(2 * exp(-integrated), Policy());
  return invert(integrated, 0, infinity, sqrt(2 * integrated), [](double z) {
    return Hazards{normal_integrated_hazard(z), normal_hazard(z)};
  });
}

double gamma_integrated_hazard(double shape, double x) {
  if (std::isinf(x)) return x;
  if (is_small_whole(shape) && x < largest_erlang_age) return erlang_hazards(static_cast<int>(shape), x).integrated;
  if (x < shape) return -log1p(-math::gamma_p(shape, x, Policy()));
  const double survival = math::gamma_q(shape, x, Policy());
  return survival > far_survival || x < 100 ? -log(survival) : far_gamma_hazards(shape, x).integrated;
}

Hazards gamma_hazards(double shape, double x) {
  if (std::isinf(x)) return {x, 1};
  if (is_small_whole(shape) && x < largest_erlang_age) return erlang_hazards(static_cast<int>(shape), x);
  const double integrated = gamma_integrated_hazard(shape, x);
  if (integrated > -log(far_survival) && x >= 100) return far_gamma_hazards(shape, x);
  // The plain formula is quicker, and cancels only for large shapes.
  if (shape < 100) return {integrated, exp(log_power(x, shape - 1) - x - log_gamma(shape) + integrated)};
  return {integrated, math::gamma_p_derivative(shape, x, Policy()) * exp(integrated)};
}

Dual gamma_integrated_hazard(Dual shape, Dual x) {
  const Hazards at = gamma_hazards(shape.value, x.value);
  const auto by_shape = [&] {
    return shape_derivative(shape.value, at.integrated, [&](double a) { return gamma_integrated_hazard(a, x.value); });
  };
  return {at.integrated, at.hazard * x.slope + along(shape, by_shape)};
}

double gamma_inverse(double shape, double integrated) {
  // The cube root is nearly normal (Wilson and Hilferty 1931), except near 0, where the CDF is x^shape / shape!.
  const double variance = 1 / (9 * shape), root = 1 - variance + normal_inverse(integrated) * sqrt(variance);
  const double guess =
      root > 0.5 ? shape * root * root * root : exp((log_gamma(shape + 1) - other_tail(integrated)) / shape);
  return invert(integrated, 0, infinity, guess, [&](double x) { return gamma_hazards(shape, x); });
}

double beta_integrated_hazard(double a, double b, double x) {
  const double survival = math::ibetac(a, b, x, Policy());
  if (survival > 0.9) return -log1p(-math::ibeta(a, b, x, Policy()));
  if (survival > far_survival || x >= 1) return -log(survival);
  const double series = ratio_series([&](double k) { return (a + b + k - 1) / (b + k) * (1 - x); });
  return log_beta(a, b) - a * log(x) - b * log1p(-x) - log(series / b);
}

Dual beta_integrated_hazard(Dual a, Dual b, Dual x) {
  const double p = a.value, q = b.value, y = x.value, integrated = beta_integrated_hazard(p, q, y);
  const auto by_a = [&] {
    return shape_derivative(p, integrated, [&](double v) { return beta_integrated_hazard(v, q, y); });
  };
  const auto by_b = [&] {
    return shape_derivative(q, integrated, [&](double v) { return beta_integrated_hazard(p, v, y); });
  };
  const auto by_x = [&] { return exp((p - 1) * log(y) + (q - 1) * log1p(-y) - log_beta(p, q) + integrated); };
  return {integrated, along(a, by_a) + along(b, by_b) + along(x, by_x)};
}

double integrate_unit(const std::function<double(double)>& function) {
  constexpr std::size_t refinements = 10;
  math::quadrature::tanh_sinh<double, Policy> rule(refinements);
  return rule.integrate([&](double u) { return function(u); }, 0.0, 1.0);
}

}  // namespace clockrace::families
