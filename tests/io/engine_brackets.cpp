// Hazards that are bounded over brackets of counts, and their candidates.
#include "catch.hpp"
#include "engine_comparison.hpp"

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
