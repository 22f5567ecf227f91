#include <clockrace/components/error.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include "catch.hpp"
#include "model_runs.hpp"
#include "statistics.hpp"

using namespace model_runs;

namespace {

struct Way {
  std::string method, dt;
};

const std::vector<Way> ways{{"tau", ""}, {"tau", "0.002"}, {"langevin", ""}, {"langevin", "0.002"}, {"ode", ""}};

Paths run_by(const std::string& toml, const Way& way, Trial trial = {200}) {
  ModelDescription model =
      described(toml + (toml.find("[run]") == std::string::npos ? "\n[run]\ntimes = [0, 1, 2]" : ""));
  model.run.dt = way.dt;
  if (way.method == "ode") trial.replicates = std::min<std::size_t>(trial.replicates, 3);
  return run(std::move(model), way.method, trial);
}

bool mean_is(const std::vector<double>& sample, double expected, double bias) {
  const double error = std::sqrt(statistics::variance(sample) / static_cast<double>(sample.size()));
  UNSCOPED_INFO(statistics::mean(sample) << " with the standard error " << error << ", against " << expected);
  return std::abs(statistics::mean(sample) - expected) <= 4 * error + bias * std::abs(expected);
}

// The means at the horizon, under every method.
void expect(const std::string& toml, const std::vector<std::pair<std::string, double>>& means) {
  for (const Way& way : ways) {
    CAPTURE(toml, way.method, way.dt);
    const Paths paths = run_by(toml, way);
    CHECK((paths.failures.empty() ? "" : paths.failures[0].message).empty());
    for (const auto& [name, mean] : means) CHECK(mean_is(paths.last(name), mean, way.method == "ode" ? 1e-5 : 0.005));
  }
}

bool refused(const std::string& toml, const std::string& method, const std::string& words) {
  try {
    run_by(toml, {method, ""}, {1});
  } catch (const InputError& error) {
    UNSCOPED_INFO(error.what());
    const std::string message = error.what();
    return message.find(words) != std::string::npos && message.find(method) != std::string::npos;
  }
  return false;
}

const double e = std::exp(1.0);

const std::string busy = R"toml(
[parameters]
k = { draw = "uniform(low=1, high=2)" }
[places]
A = 900
B = 3
C = 0
D = 0
[transitions]
pair = { reaction = "A + B -> 2 B", rate = "k / 100 * (1 + sin(t) / 2)" }
ripen = { reaction = "B -> C", delay = "erlang(shape=3, mean=0.5)" }
keep = { reaction = "C -> A", immediate = true, weight = 3 }
lose = { reaction = "C -> D", immediate = true }
move = { rate = 2, do = ["let n = binomial(n=D, p=0.1)", "D -= n", "B += n"] }
[observables]
area = "integral(B)"
[run]
until = 3
every = 0.7
stop = "D > 450"
)toml";

}  // namespace

TEST_CASE("the bias of a fixed step is of first order", "[approximate]") {
  const std::string decay = "[places]\nX = 1e12\n[transitions]\ndie = { reaction = 'X ->', rate = 1 }";
  for (const char* method : {"tau", "langevin"}) {
    const auto bias = [&](const char* dt) {
      return run_by(decay, {method, dt}, {1}).last("X")[0] / 1e12 - 1 / (e * e);
    };
    CHECK(std::abs(bias("0.05") / bias("0.025") - 2) < 0.05);
    CHECK(std::abs(bias("0.025") / bias("0.0125") - 2) < 0.05);
    CHECK(std::abs(bias("")) * e * e < 0.001);
  }
}

TEST_CASE("adaptive leaping is exact where counts are small", "[approximate]") {
  const Paths paths = run_by(R"toml([places]
X = 0
Big = 1e6
[transitions]
come = { reaction = "-> X", rate = 60 }
go = { reaction = "X ->", rate = 100 }
fade = { reaction = "Big ->", rate = 0.5 })toml",
                             {"tau", ""}, {4000});
  std::vector<double> counts(4);
  for (const double x : paths.last("X")) ++counts[static_cast<std::size_t>(std::min(x, 3.0))];
  CHECK(statistics::chi_square(counts, {1, 0.6, 0.18, std::exp(0.6) - 1.78}) > 1e-4);
  CHECK(mean_is(paths.last("Big"), 1e6 / e, 1e-4));
  CHECK(mean_is({paths.events.begin(), paths.events.end()}, 1e6 * (1 - 1 / e) + 240, 1e-4));
}

TEST_CASE("Langevin noise does not raise the mean of a count near 0", "[approximate]") {
  for (const char* dt : {"", "0.02"}) {
    const Paths paths = run_by(R"toml([places]
X = 0
[transitions]
come = { reaction = "-> X", rate = 0.5 }
go = { reaction = "X ->", rate = 1 })toml",
                               {"langevin", dt}, {4000});
    CHECK(mean_is(paths.last("X"), 0.5 * (1 - 1 / (e * e)), 0.01));
  }
}

TEST_CASE("releases, counts and integrals mean the same under every method", "[approximate]") {
  expect(R"toml([parameters]
mu = 1
[places]
X = 10000
[transitions]
die = { reaction = "X ->", rate = "mu" }
release = { reaction = "-> 5000 X", at = 0.333, do = ["mu = 0.5"] }
[observables]
dead = "count(die)"
exposure = "integral(mu * X)"
timed = "integral(t * (X + count(die)))")toml",
         {{"X", (1e4 * std::exp(-0.333) + 5000) * std::exp(-0.8335)},
          {"dead", 15000 - (1e4 * std::exp(-0.333) + 5000) * std::exp(-0.8335)},
          {"exposure", 15000 - (1e4 * std::exp(-0.333) + 5000) * std::exp(-0.8335)},
          {"timed", 30000 - 2500 * 0.333 * 0.333}});
}

TEST_CASE("hazards in t and series are followed, however narrow a pulse", "[approximate]") {
  expect(R"toml([series]
level = { times = [0, 0.7], values = [1000, 3000], interpolate = "step" }
[places]
A = 0
B = 0
[transitions]
a = { reaction = "-> A", rate = "level(t)" }
b = { reaction = "-> B", rate = "1000 * (1 + t^2)" })toml",
         {{"A", 4600}, {"B", 2000 + 8000.0 / 3}});
  for (const char* method : {"tau", "ode"}) {
    const Paths paths = run_by(
        "[places]\nX = 0\n[transitions]\nflash = { reaction = '-> X', rate = '1e7 * exp(-((t - 1.37) / 1e-4)^2)' }",
        {method, ""});
    CHECK(mean_is(paths.last("X"), 1772.4538509, 1e-4));
  }
}

TEST_CASE("immediates branch by priority and weight, and a do runs for each firing", "[approximate]") {
  expect(R"toml([places]
Sick = 0
Beds = 150
Ward = 0
Home = 0
Dead = 0
Cost = 0
Spores = 0
[transitions]
fall = { reaction = "-> Sick", rate = 500, do = ["Spores += poisson(mean=3)"] }
admit = { reaction = "Sick + Beds -> Ward", immediate = true, priority = 1, do = ["Cost += 2"] }
heal = { reaction = "Sick -> Home", immediate = true, weight = 3 }
die = { reaction = "Sick -> Dead", immediate = true })toml",
         {{"Ward", 150}, {"Cost", 300}, {"Home", 637.5}, {"Dead", 212.5}, {"Spores", 3000}});
}

TEST_CASE("a leap's tokens are shared among immediates by a multinomial law", "[approximate]") {
  const std::string forks = R"toml([parameters]
w = 5
open = 1
[places]
Case = 0
Mild = 0
Bad = 0
Never = 0
Home = 0
Ward = 0
Dead = 0
Out = 0
[transitions]
fall = { reaction = "-> Case", rate = 1000 }
mild = { reaction = "Case -> Mild", immediate = true, weight = "w" }
bad = { reaction = "Case -> Bad", immediate = true, weight = 3 }
home = { reaction = "Case -> 2 Home", immediate = true, weight = 2, guard = "open == 1" }
close = { at = 1, do = ["open = 0"] }
never = { reaction = "Case -> Never", immediate = true, weight = 0 }
ward = { reaction = "Bad -> Ward", immediate = true }
die = { reaction = "Bad -> Dead", immediate = true }
leave = { reaction = "Mild -> Out", delay = "erlang(shape=2, mean=1)" }
[observables]
cases = "count(fall)"
found = "Mild + Out + Home / 2 + Ward + Dead"
deaths = "count(die)"
[run]
times = [0, 2]
)toml";
  const Paths paths = run_by(forks, {"tau", "0.25"}, {2000});
  REQUIRE(paths.failures.empty());
  CHECK(paths.last("found") == paths.last("cases"));
  CHECK(paths.last("deaths") == paths.last("Dead"));
  CHECK(statistics::mean(paths.last("Never")) == 0);
  CHECK(statistics::mean(paths.last("Out")) > 400);
  // A share of a Poisson count is a Poisson count.
  for (const auto& [name, mean] : {std::pair{"Ward", 337.5}, {"Dead", 337.5}}) {
    CHECK(mean_is(paths.last(name), mean, 0));
    CHECK(std::abs(statistics::variance(paths.last(name)) / mean - 1) < 0.13);
  }
  CHECK(mean_is(paths.last("Home"), 400, 0));

  const auto failure = [](const std::string& terms, const std::string& run) {
    const Paths failed = run_by(
        "[parameters]\nw = 1\n[places]\nA = 0\nB = 0\n[transitions]\nspoil = { at = 1, do = ['w = -0.5'] }\n"
        "feed = { reaction = '-> A', rate = 1e6 }\n"
        "lose = { reaction = 'A ->', immediate = true }\nbad = { immediate = true, " +
            terms + " }\n[run]\nuntil = 2\n" + run,
        {"tau", "1"}, {1});
    return failed.failures.empty() ? "" : failed.failures[0].message;
  };
  CHECK_THAT(failure("reaction = 'A -> B', weight = 'w'", ""), ContainsSubstring("weight"));
  CHECK_THAT(failure("reaction = 'A -> B'", "max_events = 3500000"), ContainsSubstring("max_events"));
  CHECK(failure("reaction = 'A -> B'", "max_events = 4100000").empty());
  CHECK_THAT(failure("reaction = 'A -> 100000000000 B'", ""), ContainsSubstring("'B'"));
}

TEST_CASE("a net with no rates runs on to its appointments, which real counts may keep in part", "[approximate]") {
  for (const Way& way : ways) {
    const Paths paths = run_by(R"toml([places]
A = 30
B = 0
C = 1e12
[transitions]
move = { reaction = "50 A -> 50 B", at = 1.5 }
merge = { reaction = "2 C -> C", immediate = true })toml",
                               way, {2});
    CHECK(paths.last("B")[0] == (way.method == "tau" ? 0 : 30));
    CHECK(paths.last("C")[0] == (way.method == "tau" ? 1 : 0));
  }
}

TEST_CASE("thresholds are found, and a limit holds", "[approximate]") {
  const std::string growth = R"toml([parameters]
r = 1
[places]
X = 10000
Armed = 1
Capped = 0
Queue = 100
[transitions]
grow = { reaction = "X -> 2 X", rate = "r" }
brake = { reaction = "Armed ->", immediate = true, guard = "X >= 20000", do = ["r = 0"] }
fill = { reaction = "-> Capped", rate = 5000, guard = "Capped < 3000" }
join = { reaction = "-> Queue", rate = 100 }
serve = { reaction = "Queue ->", hazard = 300 })toml";
  expect(growth, {{"X", 20000}, {"Capped", 3000}});
  CHECK(run_by(growth, {"ode", ""}).last("Queue")[0] < 1e-6);
  for (const Way& way : ways) {
    const Paths paths = run_by(growth + "\n[run]\nuntil = 2\nstop = 'X > 15000'", way);
    CHECK(paths.status[0] == Status::stopped);
    CHECK(mean_is(paths.end_time, std::log(1.5), way.method == "ode" ? 1e-7 : 0.005));
  }
}

TEST_CASE("the mean field passes a flow through immediates, by guards or by priority", "[approximate]") {
  for (const std::string beds : {"0.5", "50", "5e3", "5e6"}) {
    for (const std::string rule : {"guard = 'Beds == 0'", "priority = -1"}) {
      CAPTURE(beds, rule);
      const Paths paths = run_by("[parameters]\nn = " + beds + R"toml(
[places]
Sick = 0
Beds = "n"
Ward = 0
Away = 0
[transitions]
fall = { reaction = "-> Sick", rate = "2 * n" }
leave = { reaction = "Ward -> Beds", rate = 1 }
admit = { reaction = "Sick + Beds -> Ward", immediate = true, guard = "Beds > 0" }
refuse = { reaction = "Sick -> Away", immediate = true, )toml" +
                                     rule + " }",
                                 {"ode", ""}, {2});
      // The ward is full from t = log 2, and then admits half of those who come.
      CHECK(mean_is(paths.last("Ward"), std::stod(beds), 1e-6));
      CHECK(mean_is(paths.last("Away"), std::stod(beds) * (2 - std::log(2.0)), 1e-5));
    }
  }
}

TEST_CASE("Markovian delays become stages", "[approximate]") {
  const auto survivors = [](const std::string& lines, double share) {
    expect("[parameters]\nm = 1\n[sweep]\ngrid = { m = [2] }\n[places]\nX = 20000\n[transitions]\n" + lines,
           {{"X", 20000 * share}});
  };
  const std::string erlang = "a = { reaction = 'X ->', delay = 'gamma(shape=2, mean=m)' }\n";
  survivors("a = { reaction = 'X ->', delay = 'exponential(mean=m)', speed = 2 }", 1 / (e * e));
  survivors("a = { reaction = 'X ->', delay = 'exponential(rate=1)', servers = 2000 }", 0.8);
  survivors(erlang, 3 / (e * e));
  survivors(erlang + "b = { reaction = 'X ->', rate = 0.5 }", 3 / (e * e * e));
  survivors(erlang + "b = { reaction = 'X ->', delay = 'erlang(shape=3, rate=0.5)' }", 3 * 2.5 / (e * e * e));
  survivors(erlang + "b = { at = 0.5, do = ['X = whole(X / 2)'] }", 1.5 / (e * e));
  survivors(erlang + "b = { at = 1, reaction = '-> 20000 X' }", 3 / (e * e) + 2 / e);
  survivors("a = { reaction = 'X ->', delay = 'ph(alpha=[0.25, 0.75], A=[[-m, 0], [0, -0.5]])' }",
            0.25 / std::pow(e, 4) + 0.75 / e);
  // Each server renews t / 2 - (1 - exp(-2 t)) / 4 times.
  survivors("a = { reaction = 'X ->', delay = 'erlang(shape=2, rate=1)', servers = 4000 }",
            1 - 0.2 * (0.75 + 0.25 / std::pow(e, 4)));
  survivors("a = { reaction = 'X -> X', delay = 'erlang(shape=2, rate=1)' }", 1);
}

TEST_CASE("what a method cannot do is refused by name", "[approximate]") {
  const std::string net = "[parameters]\nk = 1\n[places]\nX = 9\nY = 9\n[transitions]\na = { reaction = 'X ->', ";
  const std::string erlang = net + "delay = 'erlang(shape=2, rate=1)'";
  for (const char* method : {"tau", "langevin", "ode"}) {
    CHECK(refused(net + "delay = 'weibull(shape=2, scale=1)' }", method, "weibull"));
    CHECK(refused(net + "delay = 'gamma(shape=2.5, scale=1)' }", method, "gamma"));
    CHECK(refused(net + "delay = 'exponential(rate=1, shift=1)' }", method, "shift"));
    CHECK(refused(net + "delay = 'erlang(shape=2, rate=Y)' }", method, "change during the run"));
    CHECK(refused(net + "rate = 1, do = ['Y += waited'] }", method, "waited"));
    CHECK(refused(erlang + ", guard = 'Y > 1' }", method, "resume"));
    CHECK(refused(erlang + ", hazard_ratio = 2 }", method, "hazard_ratio"));
    CHECK(refused(erlang + "}\nb = { reaction = 'X ->', at = 1, take = 'oldest' }", method, "oldest"));
    CHECK(refused(net + "rate = 'k' }\n[run]\nuntil = 1\nscore = ['k']", method, "score"));
    CHECK(refused(net + "rate = 'k' }\n[run]\nuntil = 1\ncommon_random = true", method, "common_random"));
  }
  CHECK(refused(net + "rate = 1, do = ['k = 2'] }", "ode", "assigns a parameter"));
  CHECK(refused(net + "rate = 1, do = ['Y += poisson(mean=2)^2'] }", "ode", "not linear"));
}

TEST_CASE("a failure names its transition under every method", "[approximate]") {
  const std::pair<std::string, std::string> cases[]{
      {"bad = { reaction = '-> X', rate = '1 - t' }", "'bad': its hazard is negative"},
      {"bad = { reaction = '-> X', rate = 'log(X - 1000)' }", "'bad': its hazard is not a number"},
      {"bad = { reaction = 'X -> X', immediate = true }", "'bad': it is part of an endless loop"},
      {"bad = { at = 1, do = ['X -= 500'] }", "'bad': 'X' would hold -400"},
      {"bad = { reaction = '-> X', rate = '1e4 * t' }\n[run]\nuntil = 2\nmax_hazard = 1e4", "max_hazard"},
      {"bad = { reaction = '2 X -> 3 X', rate = 1 }", ""}};
  for (const auto& [lines, words] : cases) {
    for (const Way& way : ways) {
      CAPTURE(lines, way.method, way.dt);
      const Paths paths = run_by("[places]\nX = 100\n[transitions]\n" + lines, way, {2});
      REQUIRE(paths.failures.size() == 2);
      CAPTURE(paths.failures[0].message);
      CHECK(paths.failures[0].message.find(words) != std::string::npos);
      CHECK(std::isnan(paths.last("X")[0]));
    }
  }
}

TEST_CASE("a path is the same at every width, and counts are conserved at any step", "[approximate]") {
  const std::string best = instruction_set();
  for (const Way& way : {ways[0], ways[2], ways[4], Way{"tau", "0.3"}, Way{"langevin", "0.3"}}) {
    CAPTURE(way.method, way.dt);
    const Paths wide = run_by(busy, way, {70});
    REQUIRE(wide.failures.empty());
    for (std::size_t i = 0; i < wide.paths[0].size(); ++i) {
      REQUIRE(std::min({wide.paths[0][i], wide.paths[1][i], wide.paths[2][i], wide.paths[3][i]}) >= 0);
      REQUIRE(std::abs(wide.paths[0][i] + wide.paths[1][i] + wide.paths[2][i] + wide.paths[3][i] - 903) < 1e-4);
    }
    for (const std::size_t block : {1, 5})
      CHECK((run_by(busy, way, {.replicates = 70, .block = block}).paths == wide.paths));
    CHECK(run_by(busy + "record = ['D']", way, {70}).paths[0] == wide.paths[3]);
    if (best != "avx512") continue;
    use_instruction_set("avx2");
    CHECK((run_by(busy, way, {70}).paths == wide.paths));
    use_instruction_set(best);
  }
}
