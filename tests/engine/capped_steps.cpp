// `tau` and `langevin` where dt is too long, and equalities that a leap passes.
#include <cmath>

#include "catch.hpp"
#include "model_runs.hpp"
#include "statistics.hpp"

using namespace model_runs;

namespace {

Paths run_with(const std::string& toml, const std::string& method, const std::string& dt, const Trial& trial = {200}) {
  ModelDescription model = described(toml + "\nrun.times = [4]");
  model.run.dt = dt;
  Paths paths = run(std::move(model), method, trial);
  REQUIRE((paths.failures.empty() ? "" : paths.failures[0].message).empty());
  return paths;
}

// The mean of X is that of the exact method, to within its error and this share.
void expect_mean(const std::string& toml, double bias) {
  const std::vector<double> exact = run_with(toml, "auto", "", {100}).last("X");
  const double mean = statistics::mean(exact), error = std::sqrt(statistics::variance(exact) * (1 / 100.0 + 1 / 200.0));
  for (const char* method : {"tau", "langevin"}) {
    for (const char* dt : {"1.3", "100"}) {
      CAPTURE(toml, method, dt, mean);
      CHECK(std::abs(statistics::mean(run_with(toml, method, dt).last("X")) - mean) <= 4 * error + bias * mean);
    }
  }
}

std::string capped_net(const std::string& places, const std::string& transitions) {
  return "places = { " + places + " }\ntransitions = { " + transitions + " }\n";
}

}  // namespace

TEST_CASE("a step is shortened where a place would turn over too fast", "[approximate]") {
  const std::string come = "come = { reaction = '-> X', rate = 300 }, ";
  expect_mean(
      capped_net("X = 1000, S = 0", "a = { reaction = 'X -> S', rate = 3 }, b = { reaction = 'S -> X', rate = 1 }"), 0);
  expect_mean(capped_net("X = 0", come + "go = { reaction = 'X ->', rate = 'k' }") + "parameters.k.draw = 'fixed(20)'",
              0);
  expect_mean(capped_net("X = 0", come + "go = { reaction = '2 X ->', rate = 0.1 }"), 0.01);
  expect_mean(capped_net("X = 0", come + "go = { reaction = 'X ->', hazard = '600 * X / (50 + X)' }"), 0.02);
  expect_mean(capped_net("X = 0", come + "go = { reaction = 'X ->', delay = 'erlang(shape=3, mean=0.2)' }"), 0);
  expect_mean(capped_net("X = 0, Y = 0",
                         come + "y = { reaction = '-> Y', rate = 400 }, go = { reaction = 'X + Y ->', rate = 0.05 }"),
              0.03);
  expect_mean(capped_net("X = 500", "grow = { reaction = 'X -> 2 X', rate = 0.5 }"), 0.06);
  expect_mean(capped_net("X = 1e4", "die = { reaction = 'X ->', rate = 0.5 }"), 0.06);
  expect_mean(capped_net("X = 0", come + "go = { hazard = '4 * X', do = ['X -= 1'] }"), 0);
  for (const char* method : {"tau", "langevin"}) {
    const Paths paths =
        run_with(capped_net("X = 0", come + "go = { reaction = 'X ->', rate = 3 }"), method, "1", {4000});
    CHECK(statistics::variance(paths.last("X")) == Approx(100).epsilon(0.15));
  }
}

TEST_CASE("a step is shortened where a hazard would change too much", "[approximate]") {
  for (const std::string hazard :
       {"10000 / (1 + (X / 100)^4)", "max(0, 4 * (250 - X))", "if(X < 250, 1000, 0)", "if(abs(X - 300) < 50, 10, 200)"})
    expect_mean(capped_net("X = 0", "come = { reaction = '-> X', hazard = '" + hazard + "' }"), 0.05);
  const std::string breed = "a = { reaction = 'X -> X + Y', rate = 0.5 }, ";
  expect_mean(capped_net("X = 1000, Y = 0", breed + "b = { reaction = 'Y -> X + Y', rate = 0.5 }"), 0.06);
  expect_mean(capped_net("X = 1000, Y = 0", breed + "b = { reaction = 'Y -> X', immediate = true }"), 0.06);
}

TEST_CASE("a longer dt is never much more accurate than a shorter one", "[approximate]") {
  const std::string decay = capped_net("X = 1e12", "die = { reaction = 'X ->', rate = 1 }");
  double worst = 0;
  for (const char* dt : {"0.02", "0.05", "0.1", "0.4", "0.5", "0.51", "5"}) {
    const double error = std::abs(run_with(decay, "tau", dt, {1}).last("X")[0] / 1e12 / std::exp(-4) - 1);
    CHECK(error > 0.85 * worst);
    worst = std::max(worst, error);
  }
  CHECK(worst < 0.11);
}

TEST_CASE("a step that is short enough is kept", "[approximate]") {
  // Neither an empty place with a fast rate nor a slope in t is a reason to shorten it.
  const std::string toml =
      capped_net("X = 1e14, Empty = 0, Y = 0",
                 "die = { reaction = 'X ->', rate = 0.08 }, rush = { reaction = 'Empty ->', rate = 1e6 }, "
                 "come = { reaction = '-> Y', rate = '1000 * t * (1 + floor(t))' }");
  for (const char* method : {"tau", "langevin"})
    CHECK(run_with(toml, method, "0.5", {1}).last("X")[0] == Approx(1e14 * std::pow(0.96, 8)).epsilon(1e-6));
}

TEST_CASE("a step misses no pulse in t", "[approximate]") {
  for (const std::string pulse : {"1e4 * exp(-((t - 1.37) / 1e-4)^2)", "if(abs(t - 2.6) < 1e-6, 1e6, 0)",
                                  "100 * (mod(t, 1) < 0.005)", "0.1 + 1000 * max(0, 1 - abs(t - 0.3) * 1000)"}) {
    expect_mean(capped_net("X = 0", "flash = { reaction = '-> X', rate = '1000 * (" + pulse + ")' }"), 0.02);
    expect_mean(capped_net("X = 5000", "kill = { reaction = 'X ->', rate = '" + pulse + "' }"), 0.07);
  }
}

TEST_CASE("a step ends just past a threshold of a guard or of stop", "[approximate]") {
  const std::string come = "come = { reaction = '-> X', rate = 1000";
  expect_mean(capped_net("X = 0", come + ", guard = 'X < 3000' }"), 0.03);
  expect_mean(capped_net("X = 0", come + " }") + "run.stop = 'X >= 3000'", 0.03);
  expect_mean(
      capped_net("X = 0, Open = 1",
                 come + ", guard = 'Open' }, shut = { reaction = 'Open ->', immediate = true, guard = 'X > 3000' }"),
      0.03);
}

TEST_CASE("an equality in stop or in an immediate's guard holds at a crossing", "[approximate]") {
  const std::string come = "come = { reaction = '-> X', rate = 1000 }";
  const std::string branch =
      "come = { reaction = '-> Y', rate = 1000 }, on = { reaction = 'Y -> X', immediate = true }";
  for (const char* method : {"tau", "langevin"}) {
    for (const char* dt : {"", "0.01"}) {
      for (const std::string& toml :
           {capped_net("X = 0", come) + "run.stop = 'X == 1500'",
            capped_net("X = 3000", "go = { reaction = 'X ->', hazard = 1000 }") + "run.stop = '1500 == X'",
            capped_net("X = 0, Y = 0", branch) + "run.stop = 'X == 1500'",
            capped_net("X = 0", "come = { rate = 1000, do = ['X += 1'] }") + "run.stop = 'X - 1500 == 0'",
            capped_net("X = 0", come) + "observables.done = 'count(come) == 1500'\nrun.stop = 'done'",
            capped_net(
                "X = 0, Y = { for = 'i in s', initial = 1 }",
                come + ", trip = { for = 'i in s', reaction = 'Y[i] ->', immediate = true, guard = 'X == 500 * i' }") +
                "sets.s = '1..3'\nrun.stop = 'sum(Y) == 0'"}) {
        CAPTURE(toml, method, dt);
        const Paths paths = run_with(toml, method, dt, {40});
        CHECK(std::count(paths.status.begin(), paths.status.end(), Status::stopped) == 40);
        CHECK(statistics::mean(paths.end_time) == Approx(1.5).margin(0.03));
      }
    }
  }
}

TEST_CASE("an equality at a crossing holds in observables and halts a birth, in any form", "[approximate]") {
  const std::string come = "come = { reaction = '-> X', rate = 100";
  for (const char* method : {"tau", "langevin", "ode"}) {
    for (const char* dt : {"", "1"}) {
      CAPTURE(method, dt);
      const auto mean = [&](const std::string& toml, const char* name) {
        return statistics::mean(run_with(toml, method, dt, {20}).last(name));
      };
      CHECK(mean(capped_net("X = 0", come + " }") + "observables.hit = '30 == X'\nrun.stop = 'X == 30'", "hit") == 1);
      // A leap that aims at 30 passes it by 0.4 of its standard deviation, on average.
      CHECK(mean(capped_net("X = 0", come + ", guard = 'X != 30' }"), "X") == Approx(30).margin(std::sqrt(30)));
      CHECK(mean(capped_net("X = 0", come + ", guard = 'X != 30' }, push = { reaction = '-> X', rate = 100 }"), "X") >
            700);
      for (const std::string stop : {"abs(X - 30) == 0", "(X - 30)^2 == 0", "floor(X) == 30", "ceil(X / 2) == 15"})
        CHECK(mean(capped_net("X = 0", come + " }") + "run.stop = '" + stop + "'", "X") == Approx(30).margin(2.5));
    }
  }
}

TEST_CASE("a count dies out under langevin", "[approximate]") {
  const std::string decay = capped_net("X = 100, Y = 0", "die = { reaction = 'X ->', rate = 10 }");
  for (const std::string stop : {"X == 0", "X + Y <= 0", "not X > 0"}) {
    const Paths paths = run_with(decay + "run.stop = '" + stop + "'", "langevin", "");
    CHECK(statistics::mean(paths.end_time) == Approx(0.5187).margin(0.05));
  }
}

TEST_CASE("an immediate fires once for a crossing, and a value that jumps crosses nothing", "[approximate]") {
  const std::string come = "come = { reaction = '-> X', rate = 1000 }, ";
  for (const char* method : {"tau", "langevin"}) {
    CAPTURE(method);
    const auto mean_of_y = [&](const std::string& transitions) {
      return statistics::mean(run_with(capped_net("X = 0, Y = 0", come + transitions), method, "0.01", {40}).last("Y"));
    };
    CHECK(mean_of_y("a = { reaction = '-> Y', immediate = true, guard = 'X == 1500', do = ['X = 0'] }") == 2);
    CHECK(mean_of_y("a = { reaction = '-> Y', immediate = true, guard = 'X == 1500', do = ['X += 500'] }") == 1);
    CHECK(mean_of_y("a = { reaction = 'X -> Y', immediate = true, guard = 'X == 1500' }") == Approx(2500).margin(50));
    const std::string flip = capped_net("X = 0", "flip = { rate = 5, do = ['X = 2 - X'] }") + "run.stop = 'X == 1'";
    const std::string saw =
        capped_net("X = 0", "come = { reaction = '-> X', rate = 100 }") + "run.stop = 'mod(X, 10) == 10.5 - 1'";
    for (const std::string& toml : {flip, saw}) CHECK(run_with(toml, method, "0.1", {1}).end_time[0] == 4);
  }
}

TEST_CASE("shortened steps give the same path at every width", "[approximate]") {
  const std::string toml = R"toml(parameters.k.draw = "uniform(low=0.1, high=4)"
      places = { X = 300, Y = 0, Z = 0 }
      transitions.go = { reaction = "X -> Y", rate = "k * (1 + 50 * (abs(t - k) < 0.01))" }
      transitions.back = { reaction = "Y -> X", rate = "k * exp(sin(t))", guard = "Y > 100" }
      transitions.spill = { reaction = "Y -> Z", immediate = true, guard = "Y == 200" })toml";
  for (const char* method : {"tau", "langevin"}) {
    const Paths wide = run_with(toml, method, "0.3", {70});
    for (const std::size_t block : {1, 5})
      CHECK((run_with(toml, method, "0.3", {.replicates = 70, .block = block}).paths == wide.paths));
  }
}
