// Immediate and `at` transitions with many instances that share their places or their time.
#include "comparison.hpp"
#include "examples.hpp"

using namespace model_runs;

namespace {

constexpr double least_crowd_p = 1e-4;

std::string crowd(std::size_t size, const std::string& places, const std::string& transitions) {
  return net(places + ", Sum = 0, Out = 0", transitions,
             fmt::format("sets.s = '1..{}'\nrun.times = [0.5, 1, 2, 4]", size));
}

}  // namespace

TEST_CASE("a crowd of immediates is drawn by its weights, however often it is held back", "[crowds]") {
  const std::string toml = crowd(100, "X = 0, Open = 1", R"toml(
      come = { reaction = "-> 3 X", at = 0.1, repeat = 0.1 }
      toggle = { at = 0.25, repeat = 0.5, do = ["Open = 1 - Open"] }
      go = { for = "i in s", reaction = "X -> Out + i Sum", immediate = true, weight = "i", guard = "Open" })toml");
  const Paths paths = run(toml, "rssa", {300});
  CHECK(paths.last("Out") == std::vector<double>(300, 120));
  CHECK(statistics::z_test(paths.last("Sum"), 120 * 67) > least_crowd_p);
  CHECK(statistics::z_test(paths.last("Sum"), 120 * 66) < least_crowd_p);
  CHECK(same_paths(paths, run(toml, "rssa", {.replicates = 300, .block = 7, .fresh_workers = true})));
}

// The lanes look at every instance before each firing.
TEST_CASE("watching instances fire as those that are always looked at", "[crowds]") {
  using Case = std::array<std::string, 3>;
  const std::string varying = "weight = '1 + (i > 35) * Y'\npriority = 'mod(i, 3) > 0'";
  const auto [timing, rank, driver] =
      GENERATE_REF(Case{"immediate = true", varying, "rssa"}, Case{"at = [1, 2, 3]", varying, "rssa"},
                   Case{"at = [1, 2, 3]", varying, "tau"}, Case{"at = 1", "weight = 2", "rssa"},
                   Case{"at = 1", "priority = '2 - 1'", "rssa"});
  const std::string toml = crowd(70, "X = 9, Y = 0",
                                 fmt::format(R"toml(
      come = {{ reaction = "-> 9 X", at = 0.7, repeat = 1 }}
      back = {{ reaction = "2 Y -> X", {0}, weight = 100 }}
      [transitions.go]
      for = "i in s"
      reaction = "(1 + mod(i, 3)) X -> Y + Out + i Sum"
      {0}
      guard = "mod(Out + i, 4) > 0"
      {1})toml",
                                             timing, rank));
  const Paths plain = run(toml, "auto", {600}), watching = run(toml, driver, {.replicates = 600, .seed = 2});
  INFO(timing << " under " << driver);
  REQUIRE(plain.on_lanes());
  for (const std::string name : {"Sum", "Out", "X", "Y"})
    CHECK(same_mean(plain.last(name), watching.last(name)) > least_crowd_p);
}

TEST_CASE("crowds of equals tie by their numbers and weights, with each other and with clocks", "[crowds]") {
  const std::string toml = crowd(100, "X = 1, Ready = 0, A = 0, B = 0, C = 0, Timer = 100", R"toml(
      lead = { for = "i in s", at = 1, reaction = "-> Out", priority = 1 }
      a = { for = "i in s", at = 1, reaction = "X + Ready -> A", weight = 2 }
      b = { for = "i in s", at = 1, reaction = "X -> B + i Sum", guard = "Ready and i > 50" }
      c = { delay = "fixed(1)", reaction = "Timer ->", do = ["C += X * Ready; X -= X * Ready"] }
      ready = { reaction = "100 Out -> Ready", immediate = true })toml");
  const Paths paths = run(toml, "rssa", {3000});
  CHECK(has_mean(paths.last("A"), 200.0 / 350));
  CHECK(has_mean(paths.last("C"), 100.0 / 350));
  CHECK(has_mean(paths.last("Sum"), 75.5 * 50 / 350));
}

TEST_CASE("firings that are due together may enable each other in turn", "[crowds]") {
  const std::string driver = GENERATE("auto", "tau", "ode");
  const Paths paths = run(crowd(300, "Baton = { for = 'i in s', initial = 'i == 1' }", R"toml(
      pass = { for = "i in s", where = "i < 300", reaction = "Baton[i] -> Baton[i + 1]", at = 1 }
      note = { for = "i in s", reaction = "-> Out", at = 1, guard = "Baton[300] > 0 and Out < i", priority = "-i" })toml"),
                          driver);
  CHECK(paths.path("Out") == std::vector<double>{0, 300, 300, 300});
}

// At a quadratic cost these would take hours.
TEST_CASE("large crowds fire", "[crowds]") {
  const auto fired = [](const std::string& timing, const std::string& driver) {
    const std::string go = "go = { for = 'i in s', reaction = 'X -> Out', " + timing + " }";
    return run(crowd(100000, "X = 60000", go), driver).last("Out")[0];
  };
  CHECK(fired("immediate = true", "auto") == 60000);
  CHECK(fired("at = 'i / 1e5'", "rssa") == 60000);
  CHECK(fired("at = 1", "auto") == 60000);
  CHECK(fired("at = 1, priority = '-i'", "tau") == 60000);
}
