// Makes laws from C++.
#include <clockrace/systems/laws/catalogue.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

using namespace kinds;

template <template <class> class F>
Law plain(double a = 0, double b = 0, double c = 0) {
  return make_plain<F<double>>(0, {a, b, c}, LawUse::delay);
}

std::string_view name_of(const Law& law) {
  return visit(law, [](const auto& f) { return f.name; });
}

// The time-stationary start is that of the unchanged gaps.
void check_modifiable(const Law& law) {
  if (phase_size(law) > 0 && matrix::table_of(law).starts_stationary)
    refuse(name_of(law), "stationary cannot be combined with lower, upper or shift");
}

// Atoms are moved themselves, since (value + shift) - shift may miss the value by rounding.
Law with_atoms_moved(Law law, double shift) {
  const auto moved = [&](double value) { return decimal_time(value + shift); };
  if (is<Fixed<double>>(law)) {
    law.parameters[0] = moved(law.parameters[0]);
  } else if (is<Empirical>(law)) {
    Empirical sample = view<Empirical>(law);
    for (double& value : sample.values) value = moved(value);
    law.table = std::make_shared<Empirical>(sample.values, sample.masses, LawUse::value);
  } else {
    std::vector<Law> parts = view<Mixture>(law).parts;
    for (Law& part : parts) part = shifted(part, shift, LawUse::value);
    law.table = std::make_shared<Mixture>(view<Mixture>(law).weights, parts);
  }
  for (double* bound : {&law.lower, &law.upper})
    if (std::isfinite(*bound)) *bound = moved(*bound);
  return law;
}

bool has_mass_between(const Law& law, double lower, double upper) {
  if (upper == infinity && lower < clockrace::last_age(law) && !clockrace::has_atoms(law)) return true;
  const double before = clockrace::has_atoms(law) ? std::nextafter(lower, -infinity) : lower;
  return clockrace::integrated_hazard(law, before) < clockrace::integrated_hazard(law, upper);
}

}  // namespace

Law kinds::shifted(Law law, double shift, LawUse use) {
  if (shift == 0) return law;
  check_range(name_of(law), {"shift", Range::real}, shift);
  check_modifiable(law);
  if (use == LawUse::delay && shift < 0 && clockrace::first_age(law) + shift < 0)
    refuse(name_of(law), fmt::format("shift is {}, which would let the delay be negative", shift));
  if (clockrace::has_atoms(law)) return with_atoms_moved(std::move(law), shift);
  law.shift += shift;
  return law;
}

Law laws::shifted(Law law, double shift) { return kinds::shifted(std::move(law), shift, LawUse::delay); }

Law laws::truncated(Law law, double lower, double upper) {
  if (lower == -infinity && upper == infinity) return law;
  check_modifiable(law);
  if (!(lower <= upper) || !has_mass_between(law, lower, upper))
    refuse(name_of(law), fmt::format("there is no probability from lower = {} to upper = {}", lower, upper));
  law.truncated = true;
  law.lower = std::max(law.lower, lower - law.shift);
  law.upper = std::min(law.upper, upper - law.shift);
  return law;
}

Law laws::never() { return {}; }
Law laws::fixed(double value) { return plain<Fixed>(value); }
Law laws::exponential(double rate) { return plain<Exponential>(rate); }
Law laws::gamma(double shape, double scale) { return plain<Gamma>(shape, scale); }
Law laws::erlang(double shape, double scale) { return plain<Erlang>(shape, scale); }
Law laws::weibull(double shape, double scale) { return plain<Weibull>(shape, scale); }
Law laws::lognormal(double mu, double sigma) { return plain<Lognormal>(mu, sigma); }
Law laws::normal(double mean, double sd) { return plain<Normal>(mean, sd); }
Law laws::uniform(double low, double high) { return plain<Uniform>(low, high); }
Law laws::loguniform(double low, double high) { return plain<Loguniform>(low, high); }
Law laws::triangular(double low, double mode, double high) { return plain<Triangular>(low, mode, high); }
Law laws::beta(double alpha, double beta, double scale) { return plain<Beta>(alpha, beta, scale); }
Law laws::pareto(double shape, double scale) { return plain<Pareto>(shape, scale); }
Law laws::loglogistic(double shape, double scale) { return plain<Loglogistic>(shape, scale); }
Law laws::gompertz(double shape, double rate) { return plain<Gompertz>(shape, rate); }
Law laws::inverse_gaussian(double mean, double shape) { return plain<InverseGaussian>(mean, shape); }
Law laws::frechet(double shape, double scale) { return plain<Frechet>(shape, scale); }
Law laws::rayleigh(double scale) { return plain<Rayleigh>(scale); }

Law laws::empirical(const std::vector<double>& values, const std::vector<double>& weights) {
  const Given given[] = {{values}, {weights}};
  return with_table<Empirical>(Empirical::make(!weights.empty(), given, LawUse::delay));
}

Law laws::piecewise(const std::vector<double>& times, const std::vector<double>& rates) {
  return with_table<Piecewise>(std::make_shared<Piecewise>(times, rates, LawUse::delay));
}

Law laws::mixture(const std::vector<double>& weights, const std::vector<Law>& parts) {
  return with_table<Mixture>(std::make_shared<Mixture>(weights, parts));
}

Law laws::custom(std::shared_ptr<const CustomLaw> law) {
  if (!law) refuse(Custom::name, "the law is null");
  return with_table<Custom>(std::make_shared<Custom>(Custom{{}, std::move(law)}));
}

Law laws::ph(const std::vector<double>& alpha, const Matrix& A) {
  return with_table<Renewal<true>>(matrix::renewal_table(Renewal<true>::name, true, alpha, A));
}

Law laws::me(const std::vector<double>& alpha, const Matrix& A) {
  return with_table<Renewal<false>>(matrix::renewal_table(Renewal<false>::name, false, alpha, A));
}

Law laws::map(const std::vector<Matrix>& D, const Start& start) {
  return with_table<Arrivals<true>>(matrix::arrival_table(Arrivals<true>::name, true, D, start));
}

Law laws::rap(const std::vector<Matrix>& D, const Start& start) {
  return with_table<Arrivals<false>>(matrix::arrival_table(Arrivals<false>::name, false, D, start));
}

}  // namespace clockrace
