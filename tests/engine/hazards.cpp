// Hazards, series and integrals in t.
#include "examples.hpp"

using namespace model_runs;

namespace {

// Of the firings of a hazard up to the time 10.
void check_mean_firings(const std::string& hazard, double expected, const std::string& tables = "") {
  const std::string toml = net("N = 0", fmt::format("a = {{ reaction = '-> N', hazard = '{}' }}", hazard),
                               "run = { until = 10, every = 10 }\n" + tables);
  for (const std::string& driver : drivers) {
    INFO(hazard << " under " << driver);
    CHECK(has_mean(run(toml, driver, {2000}).last("N"), expected));
  }
}

void check_integral(const std::string& integrand, double expected, double accuracy = 1e-8) {
  const std::string toml = net("X = 1, Y = 1", "",
                               fmt::format(R"toml(observables = {{ area = "integral({})" }}
      series = {{ s = {{ times = [0, 1], values = [0, 2], interpolate = "linear", period = 4 }} }}
      run = {{ until = 10, every = 10 }})toml",
                                           integrand));
  for (const std::string driver : {"auto", "rssa"}) {
    INFO(integrand << " under " << driver);
    CHECK(run(toml, driver).last("area")[0] == Approx(expected).epsilon(accuracy).margin(accuracy));
  }
}

}  // namespace

TEST_CASE("hazards in t are exact") {
  check_mean_firings("1 + cos(2 * pi * t)", 10);
  check_mean_firings("if(abs(t - 5) < 1e-9, 1e9, 0)", 2);
  check_mean_firings("exp(-((t - 7) * 1e4)^2) * 1e4", 1.7724538509);
  check_mean_firings("1 - t / 10", 5);
  check_mean_firings("1 / (10.5 - t)", std::log(21));
  check_mean_firings("if(t > 2, sqrt(t - 2), 0) / 4", std::pow(8, 1.5) / 6);
  check_mean_firings("mod(t, 1)", 5);
  check_mean_firings("s(t)", 3 * 0.5 + 4 * 3, "series.s = { times = [1, 1.5, 3], values = [1, 0, 3], period = 3 }");
  check_mean_firings("s(t)", 2 * 4 + 1 + 5.0 / 3,
                     "series.s = { times = [0, 1], values = [0, 2], interpolate = 'linear', period = 4 }");
}

TEST_CASE("integrals over t find steps, pulses and poles") {
  check_integral("t * X", 50);
  check_integral("floor(t)", 45);
  check_integral("mod(t, 1) < 0.25", 2.5);
  check_integral("mod(t, 0.01) < 1e-6", 1e-3, 1e-6);
  check_integral("exp(-(t - 3.3)^2 * 1e6)", 1.7724538509e-3);
  check_integral("1 / sqrt(t)", 2 * std::sqrt(10), 1e-7);
  check_integral("s(t)", 2 * 4 + 1 + 5.0 / 3);
}

TEST_CASE("a hazard is exact where the bounds of its parts are 0 times infinity, or infinite") {
  check_mean_firings("if(t * log(t) < 1, 1, 0)", 1.7632228);
  check_mean_firings("exp(-1 / t)", 10 * std::exp(-0.1) - 1.8229240);  // less E1(0.1)
}

TEST_CASE("an integral ends even if bounds cannot settle its condition") {
  check_integral("t * X > t * Y", 0);
  check_integral("min(t, 2) == min(t, 3)", 2);
  check_integral("t * (X - 1) / (Y - 1) > 1", 0);
}

TEST_CASE("recording the integral of a hazard changes no event time") {
  ModelDescription model = described(net("A = 0", "add = { reaction = '-> A', hazard = 'h' }", R"toml(
      observables = { h = "exp(sin(A / 7))", area = "integral(h)" }
      run = { until = 100 })toml"));
  const Paths all = run(model, "auto", {.log = true});
  model.run.record = {{"A"}};
  CHECK(run(model, "auto", {.log = true}).logs[0].time == all.logs[0].time);
}

TEST_CASE("a series whose values use a swept parameter is the series of those numbers") {
  for (const std::string shape : {"step", "linear"}) {
    const std::string toml = fmt::format(R"toml(parameters.k = 3
        series.s = {{ times = [1, 2, 3, 4, 5, 6, 7, 8], values = [1, 2, 0, 4, "k", 1, "2 * k", "k"], interpolate = "{}", period = 9 }}
        observables.value = "s(t)"
        run = {{ until = 20, every = 0.25 }}
        )toml",
                                         shape);
    CHECK(run(toml + "sweep.grid.k = [3]").path("value") == run(toml).path("value"));
  }
}

TEST_CASE("a hazard whose constant factors are two columns has their product as its rate") {
  for (const std::string& driver : drivers) {
    const Paths paths = run(R"toml(
      sets.site = "1..2"
      places.X = { for = "i in site", initial = 5 }
      transitions.die = { for = "i in site", reaction = "X[i] ->", hazard = "i * X[i] * (i + 20)" }
      run.until = 1)toml",
                            driver);
    CHECK(paths.events[0] == 10);
  }
}

TEST_CASE("a hazard that is meant to reach 0 does not fail by rounding below it") {
  for (const std::string& driver : drivers) {
    const Paths filled = run(R"toml(
      places.X = 0
      transitions.grow = { reaction = "-> X", hazard = "100 * (0.3 - 0.1 * X)" }
      run.until = 10)toml",
                             driver);
    CHECK(filled.failures.empty());
    CHECK(filled.last("X")[0] == 3);
    const Paths faded = run(R"toml(
      places.X = 0
      transitions.grow = { reaction = "-> X", hazard = "0.3 - 0.1 * t" }
      run.until = 3)toml",
                            driver, {2000});
    CHECK(faded.failures.empty());
    CHECK(statistics::z_test(faded.last("X"), 0.45) > 1e-3);
  }
}

TEST_CASE("an `if` may cover the one time at which a hazard's formula has no value") {
  check_mean_firings("if(t > 0, abs(sin(t)) / t, 1)", 2.558747);
  check_mean_firings("if(t > 0, 0.5 / sqrt(t), 0)", std::sqrt(10));
  check_mean_firings("if(t == 5, 1, sin(t - 5)^2 / (t - 5)^2)", 2.948881);
  const std::string pole = net("N = 0", "a = { reaction = '-> N', hazard = 'if(t > 0, 1 / t, 0)' }");
  CHECK(run(pole, any_driver()).status[0] > Status::stopped);
}
