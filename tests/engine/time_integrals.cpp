// Integrals of formulas in t, on any horizon.
#include <clockrace/components/interruption.hpp>

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <random>

#include "catch.hpp"
#include "model_runs.hpp"

using namespace model_runs;
using std::numbers::pi;

namespace {

double area_of(const std::string& integrand, double horizon) {
  return run(fmt::format(R"toml(places.X = 1
      series.spike = {{ times = [0, 500, 501, 502], values = [1, 1, 1001, 1], interpolate = "linear" }}
      observables.area = "integral({})"
      run.times = [{}])toml",
                         integrand, horizon))
      .last("area")[0];
}

// Each 1,024 pieces of an integral add a poll to those of compiling it.
std::size_t polls_of(const std::string& integrand, double horizon) {
  std::size_t polls = 0;
  const InterruptScope scope([&] { return ++polls == 0; });
  area_of(integrand, horizon);
  return polls;
}

}  // namespace

TEST_CASE("a brief integrand is found on any horizon", "[integrals]") {
  const auto [integrand, area] = GENERATE(table<std::string, double>({{"exp(-t)", 1},
                                                                      {"t^5 * exp(-1000 * t) * 1e18", 120},
                                                                      {"exp(-t) * sin(3 * t)", 0.3},
                                                                      {"exp(-t) / sqrt(t)", std::sqrt(pi)},
                                                                      {"exp(-t) / t^0.9", std::tgamma(0.1)},
                                                                      {"1 / (1 + t)^3", 0.5},
                                                                      {"if(t < 3, sin(t), 0)", 1 - std::cos(3.0)},
                                                                      {"floor(t / 7) == 2", 7},
                                                                      {"spike(t) - 1", 1000},
                                                                      {"1 / (1 + exp(t - 50))", 50}}));
  for (const double horizon : {1e5, 1e9, 1e15, 1e40}) {
    CAPTURE(integrand, horizon);
    CHECK(area_of(integrand, horizon) == Approx(area).epsilon(1e-8));
  }
}

TEST_CASE("a narrow pulse is found anywhere, on any background", "[integrals]") {
  const std::pair<std::string, double> pulses[]{{"exp(-({0})^2)", std::sqrt(pi)},
                                                {"exp(-({0})^16)", 2 * std::tgamma(17.0 / 16)},
                                                {"1 / (1 + ({0})^2)^2", pi / 2},
                                                {"max(0, 1 - abs({0}))", 1},
                                                {"(abs({0}) < 1)", 2},
                                                {"1 / (exp({0}) + exp(-({0})))", pi / 2}};
  const std::pair<std::string, double> backgrounds[]{{"0", 0}, {"1", 1}, {"2000 * t", 1000}, {"cos(10 * pi * t)", 0}};
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform;
  for (const auto& [pulse, pulse_area] : pulses) {
    for (const auto& [background, background_area] : backgrounds) {
      for (const double centre : {0.5, 0.1 + 0.8 * uniform(random), 0.1 + 0.8 * uniform(random)}) {
        const double width = std::pow(10, -4 - 2 * uniform(random));
        const std::string x = fmt::format("(t - {}) / {}", centre, width);
        const std::string integrand = fmt::format("{} + ({})", background, fmt::format(fmt::runtime(pulse), x));
        CAPTURE(integrand);
        const double allowed = 1e-8 * std::max(background_area, background == "0" ? width : 0.1);
        CHECK(std::abs(area_of(integrand, 1) - background_area - pulse_area * width) < allowed);
      }
    }
  }
}

TEST_CASE("the work of an integral follows its features", "[integrals]") {
  CHECK(area_of("floor(5 + 5 * cos(2 * pi * (t - 1) / 365))", 2) == Approx(18).margin(1e-5));
  for (const char* integrand : {"floor(5 + 5 * cos(2 * pi * (t - 1) / 3e9))", "t + exp(-t) * sin(t)", "t * X > t",
                                "if(t < 9, sin(t), t)", "1.06 * t / (1 + t^2) - t / (1 + t^2)", "exp(t - t * X)"}) {
    CAPTURE(integrand);
    CHECK(polls_of(integrand, 1e9) <= polls_of(integrand, 1e-9) + 2);
  }
  CHECK(area_of("abs(0.1 * t * 3 - 0.3 * t)", 10) < 1e-13);
}

TEST_CASE("an integral passes over a single undefined point, but not a stretch of them", "[integrals]") {
  CHECK(area_of("1 / sqrt(abs(t - 1))", 2) == Approx(4).epsilon(1e-6));
  CHECK(area_of("sin(t - 1) / (t - 1)", 2) == Approx(2 * 0.946083070367183).epsilon(1e-9));
  CHECK(std::isnan(area_of("sqrt(abs(t - 1.3) - 1e-6)", 2)));
  CHECK(area_of("1 / t", 1) == HUGE_VAL);
  CHECK(area_of("1 / (t - 0.3)^2", 1) == HUGE_VAL);
  CHECK(area_of("-1 / abs(t - 0.7)", 1) == -HUGE_VAL);
  CHECK(std::isnan(area_of("1 / (t - 0.3)", 1)));
}

TEST_CASE("an integral with a billion features can be interrupted", "[integrals]") {
  std::size_t polls = 0;
  const InterruptScope scope([&] { return ++polls > 100; });
  CHECK_THROWS_AS(area_of("floor(t)", 1e9), Interrupted);
}
