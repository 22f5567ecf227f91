#include <clockrace/systems/laws/counts.hpp>

#include <boost/math/special_functions/gamma.hpp>

#include <functional>
#include <map>

#include "law_support.hpp"

using namespace law_tests;

namespace {

struct Squared : CustomLaw {
  double integrated_hazard(double age) const override { return age * age; }
  double hazard(double age) const override { return 2 * age; }
};

std::vector<Law> continuous_laws() {
  const std::vector<Law> plain{laws::exponential(2),
                               laws::gamma(0.3, 2),
                               laws::gamma(2.5, 1),
                               laws::gamma(400.5, 0.01),
                               laws::erlang(1, 1),
                               laws::erlang(4, 0.3),
                               laws::erlang(30, 0.1),
                               laws::weibull(0.6, 1),
                               laws::weibull(3, 10),
                               laws::lognormal(0, 0.25),
                               laws::lognormal(1, 1.5),
                               laws::normal(3, 2),
                               laws::normal(-4, 1),
                               laws::uniform(0.5, 3),
                               laws::loguniform(0.01, 10),
                               laws::triangular(1, 2, 5),
                               laws::triangular(0, 0, 1),
                               laws::triangular(0, 1, 1),
                               laws::beta(2, 3, 4),
                               laws::beta(0.5, 0.9),
                               laws::pareto(4.5, 2),
                               laws::loglogistic(5, 2),
                               laws::gompertz(0.1, 0.01),
                               laws::gompertz(0, 2),
                               laws::inverse_gaussian(1, 0.5),
                               laws::inverse_gaussian(2, 3000),
                               laws::frechet(5, 2),
                               laws::rayleigh(2),
                               laws::piecewise({0.5, 1, 2, 3}, {1, 0.1, 2, 0.5}),
                               laws::mixture({1, 3}, {laws::gamma(2, 1), laws::lognormal(1, 0.5)}),
                               laws::custom(std::make_shared<Squared>()),
                               laws::ph({0.3, 0.7}, {{-5, 1}, {0.5, -1}}),
                               laws::me({2, 0, -1}, {{-1, 0, 0}, {0, -1, 1}, {0, -1, -1}})};
  std::vector<Law> all = plain;
  for (const Law& law : plain)
    all.push_back(laws::shifted(laws::truncated(law, inverse_survival(law, 0.7), inverse_survival(law, 0.4)), 0.7));
  all.push_back(laws::truncated(laws::gamma(3, 1), 900));
  all.push_back(laws::truncated(laws::normal(0, 1), 50, 50.1));
  all.push_back(laws::truncated(laws::lognormal(0, 1), 0, 1e-6));
  return all;
}

std::vector<Law> laws_with_atoms() {
  const Law sample = laws::empirical({3, 1, 2, 1, 0}, {1, 2, 3, 4, 5});
  return {laws::fixed(4), sample, laws::truncated(sample, 1, 2), laws::shifted(laws::truncated(sample, 0.5), 0.1),
          laws::shifted(laws::mixture({1, 1, 2}, {laws::fixed(0), laws::fixed(0.1), laws::exponential(1)}), 0.2)};
}

}  // namespace

TEST_CASE("Each law's inverses undo its survival and integrated hazard, far into both tails", "[laws]") {
  for (const Law& law : continuous_laws()) {
    for (const double integrated : {1e-60, 1e-12, 1e-5, 0.01, 0.3, 1.0, 5.0, 30.0, 300.0, 2000.0}) {
      const double age = inverse_integrated_hazard(law, integrated);
      CAPTURE(call_text(law), integrated, age);
      // The age is right to 1e-11, or to the rounding of a law that is cut or shifted.
      const double slack = 1e-11 * age + (law.truncated ? 1e-14 : 0);
      if (integrated < 1e-50 && law.table) continue;
      CHECK(integrated_hazard(law, age - slack) <= integrated);
      CHECK(integrated_hazard(law, age + slack) >= integrated);
      if (integrated > 1e-3 && integrated < 100)
        CHECK(inverse_survival(law, std::exp(-integrated)) == within(age, 1e-11));
    }
  }
}

TEST_CASE("Each law's hazard and density are the slopes of its integrated hazard and CDF", "[laws]") {
  for (const Law& law : continuous_laws()) {
    for (const double left : {0.99, 0.81, 0.45, 0.1, 0.01}) {
      const double age = inverse_survival(law, left),
                   step = 1e-6 * (inverse_survival(law, left * 0.99) - age) + 1e-9 * age;
      CAPTURE(call_text(law), age);
      const double slope = (integrated_hazard(law, age + step) - integrated_hazard(law, age - step)) / (2 * step);
      CHECK(survival(law, age) == within(left, 1e-9));
      CHECK(hazard(law, age) == within(slope, 1e-4));
      CHECK(std::exp(log_density(law, age)) == within(hazard(law, age) * left, 1e-9));
    }
  }
}

TEST_CASE("No law gives NaN at any age", "[laws]") {
  auto all = continuous_laws();
  for (const Law& law : laws_with_atoms()) all.push_back(law);
  all.insert(all.end(), {laws::never(), laws::exponential(0), laws::gompertz(-1, 1)});
  for (const Law& law : all) {
    double before = 0;
    for (const double age : {-1.0, 0.0, 1e-300, 1e-20, 1.0, 1e4, 1e12, 1e300, infinity}) {
      CAPTURE(call_text(law), age);
      CHECK(integrated_hazard(law, age) >= before);
      CHECK(hazard(law, age) >= 0);
      CHECK_FALSE(std::isnan(log_density(law, age)));
      before = integrated_hazard(law, age);
    }
    CAPTURE(call_text(law));
    CHECK(inverse_survival(law, 1) >= first_age(law));
    CHECK(inverse_survival(law, 0) <= last_age(law));
  }
}

TEST_CASE("Draws follow the law, singly and in bulk", "[laws]") {
  auto all = continuous_laws();
  for (const Law& law : laws_with_atoms()) all.push_back(law);
  Variates variates({5, 6, 7, 8});
  for (const Law& law : all) {
    CAPTURE(call_text(law));
    const std::size_t count = law.truncated ? 2048 : 32768;
    const auto sample = drawn_in_bulk(law, count, variates);
    CHECK(kolmogorov(law, sample) < kolmogorov_limit);
    CHECK(kolmogorov(law, drawn_singly(law, count, variates)) < kolmogorov_limit);
    double sum = 0, squares = 0;
    for (const double x : sample) sum += x, squares += (x - sample[0]) * (x - sample[0]);
    CHECK(std::abs(sum / count - mean(law)) <= 5 * std::sqrt(squares) / count);
  }
  // The planted fault: a scale that is 5% off.
  CHECK(kolmogorov(laws::gamma(2.5, 1), drawn_in_bulk(laws::gamma(2.5, 1.05), 32768, variates)) > kolmogorov_limit);
}

TEST_CASE("Integrated hazards match the textbook formulas in long double", "[laws]") {
  using Wide = long double;
  const auto tail = [](Wide z) { return std::erfc(z / std::sqrt(2.0L)) / 2; };
  const auto check = [](const Law& law, const std::vector<double>& ages, const std::function<Wide(Wide)>& expected) {
    for (const double age : ages) {
      CAPTURE(call_text(law), age);
      CHECK(integrated_hazard(law, age) == within(static_cast<double>(expected(age)), 1e-11));
    }
  };
  for (const Wide shape : {0.0078125L, 0.25L, 1.0L, 3.0L, 7.5L, 32.0L, 33.0L, 99.5L, 2000.0L})
    check(laws::gamma(shape, 1), {1e-6, 0.1, 2, 4, 20, 60, 125, 900, 1900, 2100, 5000, 10000}, [&](Wide x) {
      return x < shape ? -std::log1p(-boost::math::gamma_p(shape, x)) : -std::log(boost::math::gamma_q(shape, x));
    });
  check(laws::lognormal(0, 0.25), {0.5, 1, 60, 1e4, 1e12}, [&](Wide x) { return -std::log(tail(std::log(x) * 4)); });
  check(laws::lognormal(0, 0.25), {1e-3}, [&](Wide x) { return tail(-std::log(x) * 4); });
  check(laws::normal(1, 2), {0.1, 3, 200}, [&](Wide x) { return -std::log(tail((x - 1) / 2) / tail(-0.5L)); });
  check(laws::inverse_gaussian(2, 3), {0.3, 2, 50, 5000}, [&](Wide x) {
    return -std::log(tail(std::sqrt(3 / x) * (x / 2 - 1)) - std::exp(3.0L) * tail(std::sqrt(3 / x) * (x / 2 + 1)));
  });
  check(laws::beta(2, 500), {1e-4, 0.01, 0.5, 0.99},
        [](Wide x) { return -500 * std::log1p(-x) - std::log1p(500 * x); });
  check(laws::weibull(2, 4), {1e-9, 3, 1e5}, [](Wide x) { return x * x / 16; });
  check(laws::rayleigh(2), {1e-9, 3, 1e5}, [](Wide x) { return x * x / 8; });
  check(laws::pareto(3, 2), {2.001, 1e200}, [](Wide x) { return 3 * std::log(x / 2); });
  check(laws::loglogistic(3, 2), {1e-9, 3, 1e200}, [](Wide x) { return std::log1p(x * x * x / 8); });
  check(laws::frechet(3, 2), {1, 3, 1e200}, [](Wide x) { return -std::log(-std::expm1(-8 / (x * x * x))); });
  check(laws::gompertz(0.5, 2), {1e-9, 3, 100}, [](Wide x) { return 4 * std::expm1(x / 2); });
  check(laws::loguniform(1, 4), {1.001, 3.99}, [](Wide x) { return -std::log(1 - std::log(x) / std::log(4.0L)); });
  check(laws::triangular(0, 1, 4), {1e-9, 0.9}, [](Wide x) { return -std::log1p(-x * x / 4); });
  check(laws::triangular(0, 1, 4), {1.1, 4 - 1e-9}, [](Wide x) { return -std::log((4 - x) * (4 - x) / 12); });
  check(laws::piecewise({1, 2}, {3, 0.5}), {2, 7}, [](Wide x) { return 3 + (x - 2) / 2; });
  check(laws::mixture({1, 3}, {laws::exponential(1), laws::exponential(2)}), {0.1, 5000},
        [](Wide x) { return -std::log(std::exp(-x) / 4 + 3 * std::exp(-2 * x) / 4); });
}

TEST_CASE("Atoms keep their place and mass", "[laws]") {
  const Law sample = laws::empirical({3, 1, 2, 1});
  CHECK(survival(sample, 0.99) == 1);
  CHECK(survival(sample, 1) == 0.5);
  CHECK(inverse_survival(sample, 0.5) == 1);
  CHECK(inverse_survival(sample, 0.49) == 2);
  CHECK(log_density(sample, 1) == Approx(std::log(0.5)));
  CHECK(log_density(sample, 1.5) == -infinity);
  CHECK(log_density(laws::truncated(sample, 2, 3), 2) == Approx(std::log(0.5)));
  CHECK(last_age(sample) == 3);
  CHECK(laws::shifted(laws::fixed(0.1), 0.2) == laws::fixed(0.3));

  const Law mixed = laws::shifted(laws::mixture({1, 1}, {laws::fixed(0.1), laws::exponential(1)}), 0.2);
  CHECK(has_atoms(mixed));
  CHECK(inverse_survival(mixed, 0.7) == 0.3);
  CHECK(log_density(mixed, 0.3) == Approx(std::log(0.5)));
  CHECK(log_density(mixed, 1.2) == Approx(std::log(0.5) - 1));
}

TEST_CASE("Inverses pass over gaps in the support, and may be infinite", "[laws]") {
  const Law apart = laws::mixture({1, 1}, {laws::uniform(0, 1), laws::uniform(100, 101)});
  CHECK(inverse_survival(apart, 0.5) == within(1, 1e-12));
  CHECK(inverse_survival(apart, 0.25) == within(100.5, 1e-12));
  const Law cured = laws::mixture({1, 1}, {laws::exponential(1), laws::never()});
  CHECK(inverse_survival(cured, 0.75) == within(std::log(2), 1e-12));
  CHECK(inverse_survival(cured, 0.4) == infinity);
  CHECK(inverse_integrated_hazard(laws::piecewise({0, 1}, {2, 0}), 2.5) == infinity);
  CHECK(inverse_integrated_hazard(laws::gompertz(-1, 1), 1.5) == infinity);
  CHECK(mean(laws::gompertz(-1, 1)) == infinity);
  Variates variates;
  CHECK(draw(laws::exponential(-0.0), variates) == infinity);
  CHECK(draw(Law(), variates) == infinity);
}

TEST_CASE("Laws that are chains of stages say so", "[laws]") {
  CHECK(exponential_rate(laws::exponential(2)) == 2);
  CHECK_FALSE(exponential_rate(laws::shifted(laws::exponential(2), 1)));
  const auto chain = phase_type(laws::mixture({1, 3}, {laws::exponential(5), laws::gamma(2, 0.5)}));
  REQUIRE(chain);
  CHECK(chain->alpha == std::vector<double>{0.25, 0.75, 0});
  CHECK(chain->A == std::vector<double>{-5, 0, 0, 0, -2, 2, 0, 0, -2});
  CHECK(phase_type(laws::ph({1, 0}, {{-3, 1}, {0, -2}}))->A == std::vector<double>{-3, 1, 0, -2});
  CHECK_FALSE(phase_type(laws::gamma(2.5, 1)));
  CHECK_FALSE(phase_type(laws::truncated(laws::erlang(2, 1), 0, 5)));
}

namespace {

// Pearson's statistic over the counts expected at least 10 times, in standard deviations from its mean.
double pearson(const std::function<double()>& sample, const std::function<double(double)>& log_mass) {
  constexpr int draws = 200000;
  std::map<double, int> seen;
  for (int i = 0; i < draws; ++i) ++seen[sample()];
  double statistic = 0, cells = 0;
  for (const auto& [count, times] : seen) {
    const double expected = draws * std::exp(log_mass(count));
    if (expected < 10) continue;
    statistic += (times - expected) * (times - expected) / expected;
    ++cells;
  }
  return (statistic - cells) / std::sqrt(2 * cells);
}

}  // namespace

TEST_CASE("Poisson and binomial draws have the right masses", "[laws]") {
  Variates variates({9, 9, 9, 9});
  const auto log_factorial = [](double k) { return std::lgamma(k + 1); };
  const auto poisson = [&](double drawn, double rate) {
    return pearson([&] { return draw_poisson(drawn, variates); },
                   [&](double k) { return k * std::log(rate) - rate - log_factorial(k); });
  };
  for (const double rate : {0.3, 9.9, 10.0, 14.7, 80.2, 3000.0}) CHECK(std::abs(poisson(rate, rate)) < 4.5);
  CHECK(poisson(14.8, 14.7) > 4.5);
  for (const auto& law :
       {std::pair{5.0, 0.4}, {20, 0.5}, {21, 0.51}, {1000, 0.0137}, {300, 0.9}, {1e4, 0.3}, {1e6, 3e-6}}) {
    const double n = law.first, p = law.second;
    CAPTURE(n, p);
    CHECK(std::abs(pearson([&] { return draw_binomial(n, p, variates); },
                           [&](double k) {
                             return log_factorial(n) - log_factorial(k) - log_factorial(n - k) + k * std::log(p) +
                                    (n - k) * std::log1p(-p);
                           })) < 4.5);
  }
  CHECK(draw_poisson(0, variates) == 0);
  CHECK(draw_binomial(0, 0.3, variates) == 0);
  CHECK(draw_binomial(7, 0, variates) == 0);
  CHECK(draw_binomial(0x1p53, 1, variates) == 0x1p53);
}

TEST_CASE("Counts near 2^53 are normal", "[laws]") {
  Variates variates({4, 3, 2, 1});
  const Law standard = Call("normal", {{"mean", 0}, {"sd", 1}}).make(LawUse::value);
  std::vector<double> poisson(100000), binomial(100000);
  for (double& z : poisson) z = (draw_poisson(0x1p52, variates) - 0x1p52) / 0x1p26;
  for (double& z : binomial) z = (draw_binomial(0x1p53, 0.3, variates) - 0.3 * 0x1p53) / std::sqrt(0.21 * 0x1p53);
  CHECK(kolmogorov(standard, poisson) < kolmogorov_limit);
  CHECK(kolmogorov(standard, binomial) < kolmogorov_limit);
}

TEST_CASE("An index is drawn in proportion to its weight", "[laws]") {
  Variates variates;
  const std::vector<double> weights{0, 30, 0, 10, 0};
  std::vector<int> seen(weights.size());
  for (int i = 0; i < 40000; ++i) ++seen[draw_index(weights, variates)];
  CHECK(seen[1] + seen[3] == 40000);
  CHECK(seen[3] == Approx(10000).margin(400));
  CHECK(index_at(weights, 41) == 3);
  CHECK_THROWS_AS(draw_index(std::vector<double>{0, 0}, variates), InputError);
  CHECK_THROWS_AS(draw_index(std::vector<double>{2, -1}, variates), InputError);
}
