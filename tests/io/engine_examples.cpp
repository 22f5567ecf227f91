// Models whose answers are known, on every driver.
#include <fmt/format.h>

#include "catch.hpp"
#include "model_runs.hpp"
#include "statistics.hpp"

using namespace model_runs;

namespace {

using Values = std::vector<double>;

// A list of keys for each of [places] and [transitions], and any other tables.
std::string net(const std::string& places, const std::string& transitions,
                const std::string& rest = "run = { until = 4, every = 1 }") {
  return fmt::format("places = {{ {} }}\n{}\n[transitions]\n{}\n", places, rest, transitions);
}

std::string any_driver() { return GENERATE(from_range(drivers)); }

bool has_mean(const Values& sample, double expected) { return statistics::z_test(sample, expected) > 1e-5; }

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

TEST_CASE("a net with no hazard runs its appointments and immediates") {
  const Paths paths = run(net("A = 0, B = 1, C = 0", R"(
      add = { reaction = "-> A", at = [0, 0.1, 0.1], repeat = 2 }
      pair = { reaction = "A + B -> C", immediate = true }
      late = { reaction = "-> B", at = 4 })"),
                          any_driver());
  CHECK(paths.path("A") == Values{0, 2, 3, 5, 5});
  CHECK(paths.path("C") == Values{1, 1, 1, 1, 2});
  CHECK(paths.events[0] == 10);
  CHECK(paths.end_time[0] == 4);
}

TEST_CASE("a net in which nothing can happen reaches its horizon") {
  const std::string driver = any_driver();
  for (const std::string transitions :
       {"", "a = { reaction = 'A ->', rate = 0 }", "a = { reaction = 'A ->', hazard = '-0.0 * k' }",
        "a = { reaction = '4 A ->', rate = '1 / (A - 3)' }", "a = { reaction = 'A ->', delay = 'never()' }",
        "a = { reaction = 'A ->', hazard = 'B * -k', guard = 'A' }"}) {
    const Paths paths = run(net("A = 3, B = 0", transitions,
                                "run = { until = 4, every = 2 }\nparameters = { k = 1 }\nsweep.grid = { k = [1] }"),
                            driver, {3});
    INFO(transitions << " under " << driver);
    CHECK(paths.path("A", 2) == Values{3, 3, 3});
    CHECK(paths.status[2] == Status::reached_until);
  }
}

TEST_CASE("times are the decimals that the user means") {
  const Paths paths = run(net("A = 0, B = 0, C = 0", R"toml(
      tick = { reaction = "-> A", delay = "fixed(0.1)" }
      tock = { reaction = "-> B", at = 0.1, repeat = 0.1 }
      same = { reaction = "-> C", at = 0.3, guard = "A == 3 and B == 3", priority = -1 })toml",
                              "run = { until = 70, every = 0.1 }"),
                          any_driver());
  Values steps(701);
  std::iota(steps.begin(), steps.end(), 0);
  CHECK(paths.path("A") == steps);
  CHECK(paths.path("B") == steps);
  CHECK(paths.last("C")[0] == 1);
}

TEST_CASE("stop is reviewed at time 0, and only once the immediates are done") {
  const std::string driver = any_driver();
  const auto stopped_by = [&](const std::string& condition) {
    return run(
        net("A = 2, B = 0", "move = { reaction = 'A -> B', immediate = true }\nadd = { reaction = '-> B', at = 3 }",
            "run = { until = 4, every = 2, stop = '" + condition + "' }"),
        driver);
  };
  const Paths at_once = stopped_by("B == 2");
  CHECK(at_once.status[0] == Status::stopped);
  CHECK(at_once.end_time[0] == 0);
  CHECK(at_once.path("B") == Values{2, 2, 2});
  CHECK(stopped_by("B == 1").status[0] == Status::reached_until);
}

TEST_CASE("after a stop, time and integrals stand still and changes are 0") {
  const Paths paths = run(net("A = 0", "add = { reaction = '-> A', at = [0.5, 1.5, 2.5] }", R"toml(
      run = { until = 4, every = 1, stop = "A == 2" }
      [observables]
      new = "change(A)"
      bend = "change(new)"
      area = "integral(A)"
      slice = "change(integral(A * t))"
      now = "t")toml"),
                          any_driver());
  CHECK(paths.path("new") == Values{0, 1, 1, 0, 0});
  CHECK(paths.path("bend") == Values{0, 1, 0, -1, 0});
  CHECK(paths.path("area") == Values{0, 0.5, 1, 1, 1});
  CHECK(paths.path("slice")[2] == Approx(0.625));
  CHECK(paths.path("slice")[3] == 0);
  CHECK(paths.path("now") == Values{0, 1, 1.5, 1.5, 1.5});
}

TEST_CASE("`do` sees the sums, observables and parameters that its earlier lines changed") {
  const Paths paths = run(net("X = { for = 'i in s', initial = 'i' }, A = 0, B = 0, C = 0", R"toml(
      go = { reaction = "X[1] ->", at = 1, do = ["A = total", "for i in s: X[i] += sum(X)", "k = k + 1", "B = total * twice",
                                                "let n = 2", "C = sum(n * X[i] for i in s if X[i] > 10)"] })toml",
                              R"toml(sets = { s = "1..3" }
      parameters = { k = 1, twice = "2 * k" }
      observables = { total = "sum(X[i] for i in s)" }
      run = { until = 1 })toml"),
                          any_driver(), {2});
  // X goes from (0, 2, 3) to (5, 12, 23).
  CHECK(paths.last("A") == Values{5, 5});
  CHECK(paths.last("B") == Values{160, 160});
  CHECK(paths.last("C") == Values{70, 70});
}

TEST_CASE("two arcs that meet at one place need two tokens") {
  const Paths paths = run(net("X = { for = 'i in s', initial = [3, 1] }, N = 0", R"(
      meet = { for = "i in s, j in s", reaction = "X[i] + X[j] -> X[i] + X[j] + N", rate = 1 })",
                              "sets = { s = '0..1' }\nrun = { until = 1 }"),
                          any_driver(), {2000});
  CHECK(has_mean(paths.last("N"), 3 + 3 + 3 + 0));
}

TEST_CASE("a swept `where` is decided for each scenario") {
  const Paths paths = run(net("L = { for = 'i in s', initial = 'i == 1' }", R"(
      grow = { for = "i in s", where = "i < last", reaction = "L[i] -> L[i + 1]", immediate = true })",
                              R"toml(sets = { s = "1..4" }
      parameters = { last = 1 }
      observables = { stage = "sum(i * L[i] for i in s)", fired = "count(grow[3])" }
      sweep.grid = { last = [3, 1, 4] }
      run = { until = 1 })toml"),
                          any_driver());
  CHECK(paths.last("stage") == Values{3, 1, 4});
  CHECK(paths.last("fired") == Values{0, 0, 1});
}

TEST_CASE("`take` picks the token, and `waited` is its time in the place") {
  const std::string driver = any_driver();
  const auto waits = [&](const std::string& take) {
    return run(net("Q = 0, W = 0",
                   "come = { reaction = '-> Q', at = [0.1, 1.1, 2.1] }\n"
                   "go = { reaction = 'Q ->', at = 3.1, do = ['W = waited'], take = '" +
                       take + "' }"),
               driver, {600})
        .last("W");
  };
  CHECK(waits("oldest") == Values(600, 3));
  CHECK(waits("newest") == Values(600, 1));
  Values counts(4);
  for (const double wait : waits("random")) ++counts.at(static_cast<std::size_t>(wait));
  CHECK(statistics::chi_square(counts, {0, 1, 1, 1}) > 1e-4);
}

TEST_CASE("each memory treats a suspended clock in its own way") {
  const std::string driver = any_driver();
  // The clock is suspended from 1 to 2. `keys` may change its law or speed at 1.5.
  const auto done_at = [&](const std::string& keys) {
    return run(net("Job = 1, Up = 1",
                   "down = { reaction = 'Up ->', at = 1 }\nup = { reaction = '-> Up', at = 2 }\n"
                   "turn = { at = 1.5, do = ['k = 2'] }\nwork = { reaction = 'Job ->', guard = 'Up', " +
                       keys + " }",
                   "parameters = { k = 1 }\nrun = { until = 20, stop = 'Job == 0' }"),
               driver)
        .end_time[0];
  };
  CHECK(done_at("delay = 'fixed(3)'") == 5);
  CHECK(done_at("delay = 'fixed(3)', memory = 'resume'") == 4);
  CHECK(done_at("delay = 'fixed(3)', memory = 'repeat'") == 5);
  CHECK(done_at("delay = 'fixed(3)', memory = 'continue'") == 3);
  CHECK(done_at("delay = 'fixed(1.2)', memory = 'continue'") == 2);
  CHECK(done_at("delay = 'fixed(3 * k)'") == 8);
  CHECK(done_at("delay = 'fixed(3 * k)', memory = 'resume'") == 7);
  CHECK(done_at("delay = 'fixed(3 * k)', memory = 'repeat'") == 8);
  CHECK(done_at("delay = 'fixed(3 * k)', memory = 'continue'") == 6);
  CHECK(done_at("delay = 'fixed(1.5 / k^2)', memory = 'resume'") == 2);
  CHECK(done_at("delay = 'fixed(3)', memory = 'resume', speed = 'k'") == 3);
  CHECK(done_at("delay = 'fixed(3)', memory = 'repeat', speed = 'k'") == 3.5);
  CHECK(done_at("delay = 'fixed(3)', memory = 'resume', age = 0.5") == 3.5);
  CHECK(done_at("delay = 'fixed(3)', memory = 'continue', age = 0.5") == 2.5);
  CHECK(done_at("delay = 'fixed(3)', age = -0.5") == 5);
}

TEST_CASE("ties go by priority, and then by weight") {
  const std::string driver = any_driver();
  for (const std::string timing : {"immediate = true", "at = 1", "delay = 'fixed(1)'"}) {
    const Paths paths = run(net("A = 1, W = 0", fmt::format(R"(
        a = {{ reaction = "A ->", {0}, weight = 100, priority = -1 }}
        b = {{ reaction = "A -> W", {0} }}
        c = {{ reaction = "A -> 2 W", {0}, weight = "3 * A" }}
        d = {{ reaction = "A -> 3 W", {0}, weight = 0 }})",
                                                            timing)),
                            driver, {1000});
    Values counts(4);
    for (const double winner : paths.last("W")) ++counts.at(static_cast<std::size_t>(winner));
    INFO(timing << " under " << driver);
    CHECK(statistics::chi_square(counts, {0, 1, 3, 0}) > 1e-4);
  }
}

TEST_CASE("the log numbers tokens in order of arrival") {
  const std::string driver = any_driver();
  // Token 1 is taken as the newest and token 0 as the oldest, so the two that finish are 2 and 3.
  const Paths paths = run(net("Q = 2, Late = 1, Early = 1, Go = 0", R"toml(
      a = { reaction = "Q + Late ->", immediate = true, take = "newest" }
      b = { reaction = "-> 2 Q + Go", at = 0.5 }
      c = { reaction = "Q + Early + Go ->", immediate = true }
      d = { reaction = "Q ->", delay = "uniform(low=1, high=1.1)", servers = 1 })toml"),
                          driver, {.log = true});
  CHECK(paths.on_lanes() == (driver == "auto"));
  CHECK(paths.logs[0].transition == std::vector<std::uint32_t>{0, 1, 2, 3, 3});
  CHECK(paths.logs[0].token == std::vector<std::int64_t>{1, -1, 0, 2, 3});
}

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

TEST_CASE("a token that stays and has outlived its law fires again only if the law grows") {
  const std::string driver = any_driver();
  const auto firings = [&](const std::string& keys) {
    return run(net("I = 1, N = 0, S = 0",
                   "grow = { reaction = '-> S', at = [1.5, 2.5] }\n"
                   "shed = { reaction = 'I -> I + N', memory = 'continue', " +
                       keys + " }"),
               driver)
        .path("N");
  };
  CHECK(firings("delay = 'fixed(1)', hazard_ratio = '1 + S'") == Values{0, 1, 1, 1, 1});
  CHECK(firings("delay = 'fixed(1 + S / 10)'") == Values{0, 1, 1, 1, 1});
  CHECK(firings("delay = 'fixed(if(S < 2, 1, 4))'") == Values{0, 1, 1, 1, 2});
}

TEST_CASE("`waited` is 0 in an instance that takes no token") {
  const Paths paths = run(net("X = { for = 'i in s', initial = 1 }, W = 0", R"(
      move = { for = "j in s", reaction = "X[1] -> X[j]", at = "j", do = ["W += waited"] })",
                              "sets = { s = '1..2' }\nrun = { until = 2, every = 1 }"));
  CHECK(paths.path("W") == Values{0, 0, 2});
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

TEST_CASE("a swept count in a reaction moves only the net change, as a fixed one does") {
  for (const std::string timing : {"delay = 'fixed(1)'", "at = [1, 2]"}) {
    const std::string toml = net("C = 1, D = 0",
                                 "divide = { reaction = 'C -> n C', " + timing +
                                     " }\n"
                                     "die = { reaction = 'C -> D', delay = 'fixed(1.5)' }",
                                 "parameters.n = 2\nrun = { until = 2, every = 1 }");
    const Paths swept = run("sweep.grid.n = [2]\n" + toml);
    CHECK(swept.path("D") == Values{0, 0, 1});
    CHECK(swept.path("C") == run(toml).path("C"));
  }
  CHECK_THROWS_WITH(run(net("C = 1", "divide = { reaction = 'C -> n C', delay = 'fixed(1)' }",
                            "parameters.n = 2\nsweep.grid.n = [0, 2]\nrun.until = 1")),
                    ContainsSubstring("own token stays"));
}

TEST_CASE("a clock that has survived an atom does not meet it again in the same instant") {
  const std::string driver = any_driver();
  // Of six tokens that arrive together, each leaves at the first atom with the probability 1/2.
  for (const std::string first : {"0", "0.1", "0.7"}) {
    const Paths paths = run(net("Seed = 1, A = 0, Early = 0",
                                fmt::format(R"toml(
        come = {{ reaction = "Seed -> 6 A", rate = 3 }}
        go = {{ reaction = "A ->", delay = "empirical([{}, 2])", do = ["Early += waited < 1"] }})toml",
                                            first),
                                "run = { until = 20, every = 20 }"),
                            driver, {1000});
    INFO(first << " under " << driver);
    CHECK(has_mean(paths.last("Early"), 3));
  }
}

TEST_CASE("sums of fixed delays tie even if they start from a random time") {
  const std::string driver = any_driver();
  for (const int priority : {1, -1}) {
    const Paths paths = run(net("Seed = 1, A = 0, B = 0, Timer = 0, Late = 0",
                                fmt::format(R"toml(
        start = {{ reaction = "Seed -> A + Timer", rate = 1 }}
        first = {{ reaction = "A -> B", delay = "fixed(0.1)" }}
        second = {{ reaction = "B + Timer ->", per = "B", delay = "fixed(0.2)", priority = {} }}
        give_up = {{ reaction = "Timer -> Late", delay = "fixed(0.3)" }})toml",
                                            priority),
                                "run = { until = 50, every = 50 }"),
                            driver, {300});
    CHECK(statistics::mean(paths.last("Late")) == (priority > 0 ? 0 : 1));
  }
}

TEST_CASE("an arrival process keeps its phase across suspensions, and `mark` says which arrival it was") {
  // The phases alternate, and each has its own mark.
  const Paths paths = run(net("Odd = 0, Even = 0, Up = 1, Down = 0", R"toml(
      fail = { reaction = "Up -> Down", rate = 2 }
      mend = { reaction = "Down -> Up", rate = 2 }
      come = { delay = "map(D0=[[-4, 0], [0, -9]], D1=[[0, 4], [0, 0]], D2=[[0, 0], [9, 0]], alpha=[1, 0])", guard = "Up", do = ["Odd += mark == 1", "Even += mark == 2"] })toml",
                              "observables.lead = 'Odd - Even'\nrun = { until = 20, every = 1 }"),
                          any_driver(), {20});
  const Values& lead = paths.paths[paths.variable("lead")];
  CHECK(*std::min_element(lead.begin(), lead.end()) == 0);
  CHECK(*std::max_element(lead.begin(), lead.end()) == 1);
  CHECK(statistics::mean(paths.last("Even")) > 20);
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

TEST_CASE("a fixed delay ends at its decimal, however often it is redrawn or carried") {
  const Paths paths = run(net("A = 1, B = 1, N = 0", R"toml(
      noise = { reaction = "-> N", rate = 500 }
      a = { reaction = "A ->", delay = "fixed(0.7)" }
      b = { reaction = "B ->", delay = "fixed(0.7)", hazard_ratio = "1 + N" })toml",
                              "run = { until = 1, stop = 'A + B == 0' }"),
                          any_driver(), {20});
  CHECK(paths.end_time == Values(20, 0.7));
}

TEST_CASE("a token that stays fires once at an atom, even in a tie that rounding has brought forward") {
  const Paths paths = run(net("Seed = 1, A = 0, I = 0, N = 0", R"toml(
      start = { reaction = "Seed -> A + I", rate = 1 }
      tick = { reaction = "A -> A", delay = "fixed(0.1)" }
      shed = { reaction = "I -> I + N", delay = "fixed(4)", memory = "continue" })toml",
                              "run = { until = 20, every = 20, max_events = 300 }"),
                          any_driver(), {100});
  CHECK(paths.last("N") == Values(100, 1));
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
