// Hazards that are bounded over brackets of counts, and their candidates.
#include <fmt/format.h>

#include "catch.hpp"
#include "comparison.hpp"

using namespace model_runs;

TEST_CASE("saturating hazards have the same law with brackets as without") {
  const std::string toml = R"toml(places = { E = 12, S = 40, P = 0, Q = 3 }
      run = { until = 3, every = 1 }
      [transitions]
      turn = { reaction = "E + S -> E + P", hazard = "2 * E * S / (15 + S)" }
      back = { reaction = "P -> S", hazard = "30 * P^4 / (12^4 + P^4)" }
      make = { reaction = "-> Q", hazard = "20 * P / (P + Q + 1) / (1 + (S / 30)^2.5)" }
      lose = { reaction = "Q ->", hazard = "E * Q / (4 + Q)", guard = "P > 5" })toml";
  CHECK(least_p_value(run(toml, "rssa", {10000}), run(toml, "auto", {10000, 2})) > 1e-5);
}

TEST_CASE("a saturating hazard runs on when what it saturates in is 0") {
  const std::string x = GENERATE("A", "sum(X)", "weighted", "(A - B)", "(A - B)^2", "count(fall)");
  const std::string toml = fmt::format(R"toml(sets.site = "1..2"
      places = {{ A = 2, B = 0, Y = 0, X = {{ for = "i in site", initial = 1 }} }}
      observables.weighted = "sum(X[i] * i / 3 for i in site)"
      run = {{ until = 4, every = 1, record = ["Y"] }}
      [transitions]
      fall = {{ reaction = "A ->", rate = 1 }}
      lose = {{ for = "i in site", reaction = "X[i] ->", rate = 1 }}
      make = {{ reaction = "-> Y", hazard = "3 * {0} / (0.5 + {0})" }})toml",
                                       x);
  const Paths paths = run(toml, "rssa", {2000});
  CHECK(paths.failures.empty());
  CHECK(least_p_value(paths, run(toml, "direct", {2000, 2})) > 1e-5);
}

TEST_CASE("a hazard that has no value at some count fails there, though it has one nearby") {
  const Paths paths = run(R"toml(places = { X = 400, Y = 0 }
      run.until = 1
      [transitions]
      fall = { reaction = "X ->", hazard = 1000, guard = "X > 396" }
      rare = { reaction = "-> Y", hazard = "1e-6 * (1 + sqrt(X - 397))" })toml",
                          "rssa");
  CHECK(paths.status[0] == Status::bad_hazard);
}

// Each of many independent queues is Poisson at any time, while together they keep batches of candidates alive.
TEST_CASE("candidates that were drawn before a bound changed bias nothing") {
  const Paths paths = run(R"toml(sets.queue = "1..60"
      places.X = { for = "i in queue" }
      observables = { all = "sum(X)", empty = "sum(X[i] == 0 for i in queue)" }
      run = { until = 1.5, every = 0.5, record = ["all", "empty"] }
      [transitions]
      come = { for = "i in queue", reaction = "-> X[i]", rate = 1 }
      go = { for = "i in queue", reaction = "X[i] ->", rate = 4 })toml",
                          "rssa", {20000, 1});
  const double mean = (1 - std::exp(-4 * 1.5)) / 4;
  CHECK(statistics::z_test(paths.last("all"), 60 * mean) > 1e-4);
  CHECK(statistics::z_test(paths.last("empty"), 60 * std::exp(-mean)) > 1e-4);
  CHECK(statistics::z_test(paths.last("all"), 60 * mean * 1.015) < 1e-4);
}

TEST_CASE("weighted sums are kept right through cancellation, and are 0 when their terms are") {
  const std::string toml = R"toml(sets.age = "1..20"
      parameters.q = { draw = "uniform(low=0.5, high=1)" }
      parameters.mixing = { for = "a in age, b in age", value = "if(b == 1, 1e9, (a != 3 or b != 2) * 0.1 * b)" }
      run = { until = 20, every = 0.25 }
      [places]
      I = { for = "a in age", initial = "if(a == 1, 3, 60)" }
      Cases = 0
      [observables]
      force = { for = "a in age", value = "sum(mixing[a, b] * I[b] * q / a for b in age)" }
      [transitions]
      recover = { for = "a in age", reaction = "I[a] ->", rate = "if(a == 1, 5, 1)" }
      infect = { for = "a in age", reaction = "-> Cases", hazard = "min(force[a], 40)" })toml";
  const Paths paths = run(toml, "rssa", {100});
  for (std::size_t sample = 0; sample <= 80; ++sample) {
    std::vector<double> expected(paths.count);
    for (std::size_t b = 1; b <= 20; ++b) {
      const std::vector<double> ill = paths.at("I", sample, b - 1);
      for (std::size_t k = 0; k < ill.size(); ++k)
        expected[k] += (b == 1 ? 1e9 : b == 2 ? 0 : 0.1 * static_cast<double>(b)) * ill[k] * paths.extras[0][k] / 3;
    }
    const std::vector<double> force = paths.at("force", sample, 2);
    CHECK(std::equal(force.begin(), force.end(), expected.begin(),
                     [](double x, double y) { return std::abs(x - y) <= 1e-9 * y; }));
  }
  CHECK(same_mean(paths.last("Cases"), run(toml, "auto", {100, 2}).last("Cases")) > 1e-4);
}

TEST_CASE("ten steps of 0.1 in a sum reach 1") {
  const std::string driver = GENERATE(from_range(drivers));
  const std::string keys = GENERATE("rate = 1, guard = 'level < 1'", "hazard = '1 - floor(level)'",
                                    "hazard = 'max(0, 10 - sum(X)) * (1 + level)'");
  const Paths paths = run(fmt::format(R"toml(sets.k = "0..1"
      places.X = {{ for = "i in k" }}
      observables = {{ level = "sum(X[i] / 10 for i in k)", full = "level >= 1" }}
      transitions.add = {{ reaction = "-> X[0]", {} }}
      run.until = 100)toml",
                                      keys),
                          driver);
  CHECK(paths.last("X")[0] == 10);
  CHECK(paths.last("full")[0] == 1);
}

TEST_CASE("max_hazard is passed within a bracket as often as without one") {
  const std::string toml = R"toml(places.X = 1000
      transitions = { come = { reaction = "-> X", rate = 1000 }, go = { reaction = "X ->", rate = 1 } }
      run = { until = 1, every = 1, max_hazard = 2030 })toml";
  const Paths paths = run(toml, "rssa", {300});
  CHECK(same_events(paths, run(toml, "rssa", {300, 1, true})));
  CHECK(least_p_value(paths, run(toml, "direct", {300, 2})) > 1e-4);
}

TEST_CASE("a move within a total leaves the same path whatever is recorded") {
  const ModelDescription model = described(R"toml(sets.k = "0..1"
      places.X = { for = "i in k", initial = 5 }
      observables.area = "integral(X[0])"
      run.until = 20
      [transitions]
      hop = { for = "i in k", reaction = "X[i] -> X[1 - i]", rate = 1 }
      birth = { reaction = "-> X[0]", hazard = "30 / (1 + sum(X))" }
      death = { reaction = "X[1] ->", rate = 0.5 })toml");
  const auto places_only = [](ModelDescription& m) { m.run.record = {{"X"}}; };
  CHECK(same_paths(run(model, "rssa", {50}), run(edited(model, places_only), "rssa", {50})));
}
