#include <clockrace/systems/laws/special/special.hpp>

#include <boost/math/quadrature/tanh_sinh.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include <numbers>

namespace clockrace::kinds {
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

// The gamma law of scale 1. Ageing a clock takes several evaluations, so the common cases have short ways.
class StandardGamma {
 public:
  explicit StandardGamma(double shape)
      : shape_(shape),
        few_stages_(shape <= 32 && shape == static_cast<int>(shape)),
        log_gamma_(few_stages_ ? 0 : log_gamma(shape)) {}

  Hazards operator()(double x) const {
    if (std::isinf(x)) return {x, 1};
    if (few_stages_) return x < 1e9 ? staged(x) : far(x);
    if (x == 0) return {0, shape_ < 1 ? infinity : 0};
    // The plain formula cancels for large shapes.
    const double density =
        shape_ < 100 ? exp((shape_ - 1) * log(x) - x - log_gamma_) : math::gamma_p_derivative(shape_, x, Policy());
    if (shape_ < 100 && x < 1.5 * shape_ + 4) {
      const double cdf = cdf_series(x, density);
      if (cdf < 0.995) return {-log1p(-cdf), density / (1 - cdf)};
    }
    if (x < shape_ && shape_ >= 100) {
      const double cdf = math::gamma_p(shape_, x, Policy());
      return {-log1p(-cdf), density / (1 - cdf)};
    }
    const double survival = math::gamma_q(shape_, x, Policy());
    return survival > far_survival || x < 100 ? Hazards{-log(survival), density / survival} : far(x);
  }

 private:
  // The CDF, in the units of `density`.
  double cdf_series(double x, double density) const {
    return density * x / shape_ * ratio_series([&](double k) { return x / (shape_ + k); });
  }

  // The survival is exp(-x) times the first `shape` terms of the series of exp(x).
  Hazards staged(double x) const {
    double head = 1, term = 1;
    for (int k = 1; k < shape_; ++k) head += term *= x / k;
    const double integrated = x - log(head);
    return {integrated > x / 64 ? integrated : log1p(cdf_series(x, term) / head), term / head};
  }

  // The asymptotic series of the survival over the density.
  Hazards far(double x) const {
    const double mills = ratio_series([&](double k) { return (shape_ - k) / x; });
    return {x - (shape_ - 1) * log(x) + log_gamma(shape_) - log(mills), 1 / mills};
  }

  double shape_;
  bool few_stages_;
  double log_gamma_;
};

double beta_hazard(double a, double b, double log_norm, double x, double integrated) {
  return exp((a - 1) * log(x) + (b - 1) * log1p(-x) - log_norm + integrated);
}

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

Hazards gamma_hazards(double shape, double x) { return StandardGamma(shape)(x); }

double gamma_integrated_hazard(double shape, double x) { return gamma_hazards(shape, x).integrated; }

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
  return invert(integrated, 0, infinity, guess, StandardGamma(shape));
}

double beta_integrated_hazard(double a, double b, double x) {
  const double survival = math::ibetac(a, b, x, Policy());
  if (survival > 0.9) return -log1p(-math::ibeta(a, b, x, Policy()));
  if (survival > far_survival || x >= 1) return -log(survival);
  const double series = ratio_series([&](double k) { return (a - k) / (b + k) * (1 - x) / x; });
  return log_beta(a, b) - (a - 1) * log(x) - b * log1p(-x) - log(series / b);
}

Dual beta_integrated_hazard(Dual a, Dual b, Dual x) {
  const double p = a.value, q = b.value, y = x.value, integrated = beta_integrated_hazard(p, q, y);
  const auto by_a = [&] {
    return shape_derivative(p, integrated, [&](double v) { return beta_integrated_hazard(v, q, y); });
  };
  const auto by_b = [&] {
    return shape_derivative(q, integrated, [&](double v) { return beta_integrated_hazard(p, v, y); });
  };
  const auto by_x = [&] { return beta_hazard(p, q, log_beta(p, q), y, integrated); };
  return {integrated, along(a, by_a) + along(b, by_b) + along(x, by_x)};
}

double beta_inverse(double a, double b, double integrated) {
  // The log odds are nearly normal.
  const double log_odds = math::digamma(a, Policy()) - math::digamma(b, Policy()) +
                          normal_inverse(integrated) * sqrt((a + 0.5) / (a * a) + (b + 0.5) / (b * b));
  const double log_norm = log_beta(a, b);
  return invert(integrated, 0, 1, 1 / (1 + exp(-log_odds)), [&](double x) {
    const double reached = beta_integrated_hazard(a, b, x);
    return Hazards{reached, beta_hazard(a, b, log_norm, x, reached)};
  });
}

double integrate_unit(const std::function<double(double)>& function) {
  constexpr std::size_t refinements = 10;
  math::quadrature::tanh_sinh<double, Policy> rule(refinements);
  return rule.integrate([&](double u) { return function(u); }, 0.0, 1.0);
}

}  // namespace clockrace::kinds
