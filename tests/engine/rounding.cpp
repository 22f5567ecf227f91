// What the rounding of times, sums and weights must not change.
#include <cmath>
#include <numbers>

#include "examples.hpp"

using namespace model_runs;

namespace {

// The transitions race for tokens that come at time 1e7, where doubles are 2e-9 apart.
Values late_race(const std::string& transitions, const std::string& driver) {
  return run(net("X = 0, Y = 0, Z = 0, Won = 0", "come = { reaction = '-> X + Y', at = 1e7 }\n" + transitions,
                 "run = { times = [2e7] }"),
             driver, {1500})
      .last("Won");
}

std::string duel(const std::string& mine, const std::string& theirs) {
  return fmt::format("a = {{ reaction = 'X -> Won', {} }}\nb = {{ reaction = 'X ->', {} }}\n", mine, theirs);
}

std::string delay(const std::string& law) { return "delay = '" + law + "'"; }

}  // namespace

TEST_CASE("clocks whose times round to the same double win in their true shares", "[rounding]") {
  const std::string driver = any_driver();
  const auto check = [&](const std::string& mine, const std::string& theirs, double share) {
    INFO(mine << " against " << theirs << " under " << driver);
    const Values won = late_race(duel(mine, theirs), driver);
    CHECK((share == 0 || share == 1 ? statistics::mean(won) == share : has_mean(won, share)));
  };
  check(delay("gamma(shape=0.03, scale=1)"), delay("gamma(shape=0.03, scale=1)"), 0.5);
  check(delay("gamma(shape=0.03, scale=1, shift=1)"), delay("gamma(shape=0.03, scale=1, shift=1)"), 0.5);
  check(delay("weibull(shape=0.05, scale=1)"), delay("weibull(shape=0.05, scale=1)") + ", hazard_ratio = 3", 0.25);
  check(delay("exponential(rate=1e12)"), delay("exponential(rate=3e12)"), 0.25);
  check(delay("exponential(rate=1e9)"), delay("exponential(rate=3e9)"), 0.25);
  check("rate = 1e12", "rate = 3e12", 0.25);
  check("rate = 3e12", delay("exponential(rate=1e12)"), 0.75);
  check("rate = '3e12 * (t > 1)'", delay("exponential(rate=1e12)"), 0.75);
  check("rate = 1e12", delay("exponential(rate=1)") + ", speed = '3e12 * X'", 0.25);
  check("rate = 1e12", delay("exponential(rate=3e12 * X)"), 0.25);
  check("rate = 1e12", delay("fixed(1e-12)"), 1 - std::exp(-1));
  check(delay("uniform(low=1, high=1 + 2e-10)"), delay("uniform(low=1, high=1 + 1e-10)"), 0.25);
  check(delay("fixed(1e-12)"), delay("fixed(2e-12)"), 1);
  check(delay("gamma(shape=0.03, scale=1)"), delay("fixed(0)"), 0);
  check(delay("gamma(shape=0.03, scale=1, shift=1)"), delay("fixed(1)"), 0);
}

TEST_CASE("brief waits add up, although the time does not move", "[rounding]") {
  const std::string driver = any_driver();
  INFO(driver);
  for (const std::string timing : {"rate = 1e12", "delay = 'exponential(rate=1e12)'"}) {
    const std::string two_against_one = fmt::format(R"toml(
        first = {{ reaction = "Y -> Z", {0} }}
        second = {{ reaction = "Z -> Won", guard = "X", {0} }}
        rival = {{ reaction = "X ->", delay = "uniform(low=0, high=1e-12)" }})toml",
                                                    timing);
    CHECK(has_mean(late_race(two_against_one, driver), 3 / std::numbers::e - 1));
  }
  // The second race starts from within the first, and is often briefer by many decades.
  const std::string law = delay("gamma(shape=0.03, scale=1)");
  CHECK(has_mean(late_race(fmt::format(R"toml(
      first = {{ reaction = "X -> Z", {0} }}
      a = {{ reaction = "Z -> Won", {0} }}
      b = {{ reaction = "Z ->", {0} }}
      other = {{ reaction = "Y ->", {0} }})toml",
                                       law),
                           driver),
                 0.5));
}

TEST_CASE("a clock keeps an age that is too brief for the time to show", "[rounding]") {
  // A change of hazard ratio that changes nothing but makes the clock be carried, or drawn again.
  const std::string law = delay("weibull(shape=0.05, scale=1)");
  const std::string race = duel(law + ", hazard_ratio = '1 + 1e-9 * Y'", law + ", hazard_ratio = 3");
  CHECK(has_mean(late_race(race + "other = { reaction = 'Y ->', hazard_ratio = 9, " + law + " }", any_driver()), 0.25));
}

TEST_CASE("the contacts of a network race below rounding too", "[rounding]") {
  const std::string driver = any_driver();
  for (const std::string timing : {"rate = 'k[i]'", "per = 'I[i]', delay = 'exponential(rate=k[i])'"}) {
    const std::string toml =
        net("Seed = 1, Won = 0, I = { for = 'i in s' }, S = { for = 'i in s', initial = 1 }",
            fmt::format(R"toml(
        come = {{ reaction = "Seed -> I[1] + I[2]", at = 1e7 }}
        heal = {{ for = "i in s", reaction = "I[i] ->", delay = "uniform(low=1, high=2)" }}
        meet = {{ for = "i in s, j in s", reaction = "I[i] + S[j] -> I[i] + (i == 1) Won", {} }})toml",
                        timing),
            "sets = { s = '1..2' }\nrun = { times = [2e7] }\nsweep.grid.fast = [1, 1e12]\n"
            "parameters = { fast = 1, k = { for = 'i in s', value = '50 * fast * (2 * i - 1)' } }");
    const Values won = run(toml, driver, {1000}).last("Won");
    INFO(timing << " under " << driver);
    CHECK(has_mean({won.begin() + 1000, won.end()}, 0.5));
  }
}

TEST_CASE("only a sharp law keeps a net off the lanes", "[rounding]") {
  const auto on_lanes = [](const std::string& law, const std::string& parameters = "") {
    return run(net("X = 1", "go = { reaction = 'X ->', " + delay(law) + " }", parameters + "\nrun.until = 1e6"))
        .on_lanes();
  };
  for (const std::string law :
       {"gamma(shape=0.5, scale=1)", "fixed(0.001)", "fixed(0)", "empirical([0, 1])", "never()"})
    CHECK(on_lanes(law));
  CHECK_FALSE(on_lanes("gamma(shape=0.1, scale=1)"));
  CHECK_FALSE(on_lanes("beta(alpha=2, beta=0.1)"));
  CHECK(on_lanes("gamma(shape=k, scale=1)", "parameters.k.draw = 'uniform(low=1, high=3)'"));
  CHECK_FALSE(on_lanes("gamma(shape=k, scale=1)", "parameters.k.draw = 'uniform(low=0.1, high=3)'"));
}

TEST_CASE("a job takes its own time, whatever the shared speed was before it came", "[rounding]") {
  const std::string driver = any_driver();
  const auto times = [&](const std::string& law, const std::string& fast, const std::string& more) {
    return run(net("Jobs = 1, Fast = 1",
                   fmt::format(R"toml(
        serve = {{ reaction = "Jobs ->", delay = "{}", speed = "if(Fast > 0, {}, 1)" }}
        slow = {{ reaction = "Fast ->", at = 1 }}
        add = {{ reaction = "-> Jobs", at = 5 }})toml",
                               law, fast),
                   "observables.busy = '" + more + "'\nrun = { times = [10] }"),
               driver, {1000})
        .last("busy");
  };
  INFO(driver);
  CHECK(has_mean(times("uniform(low=1, high=2)", "1e18", "integral(Jobs)"), 1.5));
  // Half the jobs are so long that the first, if it is one, is still there after 1e18 units of work.
  const std::string mixed = "mixture(weights=[1, 1], laws=[uniform(low=1, high=2), uniform(low=2e18, high=3e18)])";
  CHECK(has_mean(times(mixed, "1e18", "integral(Jobs)"), 0.5 * 10 + 0.5 * 5 + 0.5 * 1.5));
}

TEST_CASE("a comparison on a long sum does not see the history of its rounding", "[rounding]") {
  // The load passes 0.2 unless there is one heavy token, or at most two light ones. Whole numbers tell that exactly.
  const auto model = [](const std::string& transitions, const std::string& over) {
    return net("X = { for = 'i in site' }, Wrong = 0", R"toml(
        come = { for = "i in site", reaction = "-> X[i]", rate = "2 / 300" }
        go = { for = "i in site", reaction = "X[i] ->", rate = 1 }
        )toml" + transitions,
               R"toml(sets.site = "1..300"
        parameters.n = { for = "i in site", value = "1 + mod(i, 2)" }
        observables.load = "sum(0.1 * n[i] * X[i] for i in site)"
        observables.tenths = "sum(n[i] * X[i] for i in site)"
        observables.wrong = ")toml" +
                   over + "\"\nrun = { times = [100], record = ['wrong'] }");
  };
  const std::string differs = "((load > 0.2) != (tenths > 2))";
  const std::pair<std::string, std::string> uses[]{
      {"", "integral(" + differs + ")"},
      {"", "integral(if(load - 0.2, 0, 1) != (tenths == 2))"},
      {"see = { reaction = '-> Wrong', rate = 9, guard = '" + differs + "' }", "Wrong"},
      {"see = { reaction = '-> Wrong', hazard = '9 * " + differs + "' }", "Wrong"},
      {"see = { reaction = '-> Wrong', hazard = '(0.2 - load) * 1e15', guard = 'tenths == 2' }", "Wrong"},
      {"see = { reaction = '-> Wrong', delay = 'fixed(0.1)', servers = '(tenths == 2) * abs(floor(5 * load) - 1)' }",
       "Wrong"}};
  for (const auto& [transitions, over] : uses) {
    INFO(transitions << over);
    CHECK(run(model(transitions, over), "auto", {10}).last("wrong") == Values(10, 0));
  }
}

TEST_CASE("weights may add up to more than a double holds", "[rounding]") {
  const std::string driver = GENERATE(from_range(drivers));
  for (const std::string timing : {"immediate = true", "at = 1", "delay = 'fixed(1)', servers = 2"}) {
    const std::string toml = net("X = 2, Won = 0", duel(timing + ", guard = 'X == 2', weight = 5e307",
                                                        timing + ", guard = 'X == 2', weight = '7.5e307 * X'"));
    INFO(timing << " under " << driver);
    CHECK(has_mean(run(toml, driver, {1000}).last("Won"), 0.25));
    CHECK(has_mean(run(toml, driver, {300, 1, false, 1}).last("Won"), 0.25));
  }
}

TEST_CASE("so may those of a law, of a scored branch, and of a branch under tau", "[rounding]") {
  const std::string drawn = "go = { at = 1, do = ['Won = empirical(values=[1, 0], weights=[5e307, 1.5e308])'] }";
  CHECK(has_mean(run(net("Won = 0", drawn), "auto", {1000}).last("Won"), 0.25));
  const std::string branch = duel("immediate = true, weight = '5e307 * z'", "immediate = true, weight = 1.5e308");
  CHECK(
      has_mean(run(net("X = 1, Won = 0", branch, "parameters.z = 1\nrun.until = 1"), "tau", {1000}).last("Won"), 0.25));
  for (const std::string driver : {"auto", "rssa"}) {
    const Paths paths =
        run(net("X = 1, Won = 0", branch, "parameters.z = 1\nrun = { until = 1, score = ['z'] }"), driver, {20});
    for (std::size_t path = 0; path < paths.count; ++path)
      CHECK(std::abs(paths.extras.back()[path] - (paths.last("Won")[path] - 0.25)) < 1e-12);
  }
}

TEST_CASE("hazards that add up to more than a double holds fail the replicate", "[rounding]") {
  const Paths paths = run(net("X = 1, Won = 0", duel("rate = 1e308", "rate = 1e308")), any_driver());
  CHECK(paths.status[0] == Status::bad_hazard);
}

TEST_CASE("a sample has the value of a long sum that the transitions saw", "[rounding]") {
  const Paths paths = run(net("X = { for = 'i in site', initial = 1 }", R"toml(
      look = { at = 0.5, repeat = 1, do = ["seen = load"] }
      come = { for = "i in site", where = "i < 9", reaction = "-> X[i]", at = "i" })toml",
                              R"toml(sets.site = "1..1000"
      parameters.seen = 0
      observables = { load = "sum(X[i] / i for i in site)", gap = "load - seen" }
      run = { times = [0.5, 4.5, 8.5], record = ["gap"] })toml"),
                          any_driver());
  CHECK(paths.path("gap") == Values(3, 0));
}
