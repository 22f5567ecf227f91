// What is special to lanes: the short cuts of a lone replicate, clocks that tie or remember, `do`, and long sums.
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "catch.hpp"
#include "instruction_sets.hpp"
#include "model_runs.hpp"
#include "statistics.hpp"

using namespace model_runs;

namespace {

bool identical(const std::vector<double>& a, const std::vector<double>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) == 0;
}

bool identical_paths(const Paths& a, const Paths& b) {
  const auto same_log = [](const EventLog& x, const EventLog& y) {
    return x.time == y.time && x.transition == y.transition && x.instance == y.instance && x.token == y.token;
  };
  const auto all = [](const auto& x, const auto& y, auto same) {
    return std::equal(x.begin(), x.end(), y.begin(), y.end(), same);
  };
  return a.status == b.status && a.events == b.events && a.end_time == b.end_time && all(a.paths, b.paths, identical) &&
         all(a.extras, b.extras, identical) && all(a.logs, b.logs, same_log);
}

const std::string small_epidemic = R"toml(places = { S = 1500, I = 20, R = 0 }
    [transitions]
    recover = { reaction = "I -> R", rate = "0.1 * z" }
    wane = { reaction = "R -> S", rate = 0.02 }
    )toml";

const std::string workshop = R"toml(places = { Q = 3, I = 1, Down = 0 }
    [transitions]
    come = { reaction = "-> Q", delay = "fixed(0.1)", guard = "Q < 12" }
    fail = { reaction = "I -> Down", rate = 1 }
    mend = { reaction = "Down -> I", delay = "fixed(0.3)" }
    spoil = { reaction = "Q ->", rate = 0.1 }
    rush = { reaction = "-> Q", at = 0.5, repeat = 2.5 }
    )toml";

// Each is long enough for a lone lane to change its tactics, and has a place I and a parameter z.
const std::vector<std::string> long_nets{
    small_epidemic + R"toml(infect = { reaction = "S + I -> 2 I", rate = "0.3 / 1500" })toml",
    small_epidemic + R"toml(infect = { reaction = "S -> I", rate = "0.3 * (I + 1) / 1500 * (1 + 0.9 * cos(t))" })toml",
    small_epidemic + R"toml(infect = { reaction = "S -> I", rate = "k * (I / 1500)^0.9" }
      burst = { rate = 3, do = ["R += poisson(mean=4) + (I > 200)"] }
      jump = { rate = 2, do = ["let n = binomial(n=S, p=0.01)", "S -= n", "I += n"] }
      lock = { at = 10, repeat = 15, do = ["k = 0.7 - k"] }
      sort = { reaction = "40 R -> 40 S", immediate = true, guard = "I < 300" })toml",
    R"toml(places = { I = 0, B = 0, Route = 0 }
      [transitions]
      come = { reaction = "-> Route", hazard = 40, guard = "I < 9" }
      left = { reaction = "Route -> I", immediate = true, weight = "1 + B" }
      right = { reaction = "Route -> B", immediate = true, weight = "2 * z" }
      first = { reaction = "I ->", hazard = 25 }
      second = { reaction = "B ->", rate = 8 })toml",
    workshop +
        R"toml(serve = { reaction = "Q ->", delay = "gamma(shape=3, scale=z / 12)", servers = 3, guard = "I", memory = "resume" })toml",
    workshop +
        R"toml(serve = { reaction = "Q ->", delay = "empirical(values=[0.1, 0.3])", servers = 3, guard = "I", memory = "repeat" }
      drop = { reaction = "Q ->", delay = "weibull(shape=2, scale=z)", servers = 5, guard = "Q > 1", memory = "repeat" })toml",
    // So many markings that their cache fills.
    small_epidemic + R"toml(infect = { reaction = "S + I -> 2 I", rate = "2 / 1500" }
      treat = { reaction = "I -> R", delay = "weibull(shape=2, scale=z)", servers = 70 })toml",
};

std::vector<double> finished(const std::string& serve, const std::string& driver, std::uint64_t seed) {
  const Paths paths = run("observables.done = 'count(serve)'\nrun = { until = 4, every = 4 }\n" + workshop +
                              "serve = { reaction = 'Q ->', servers = 2, guard = 'I', " + serve + " }",
                          driver, {3000, seed});
  CHECK(paths.on_lanes() == (driver == "auto"));
  return paths.last("done");
}

}  // namespace

TEST_CASE("a lone replicate has the path that it has among others", "[lanes]") {
  const std::size_t net = GENERATE(range(std::size_t{0}, long_nets.size()));
  const std::string extra = GENERATE("", "score = ['z']", "max_events = 2500", "stop = 'count(n) > 5'");
  const std::string toml =
      "parameters = { z = 1, k = 0.5 }\nobservables.area = 'integral(I)'\n[run]\nuntil = 80\nevery = 0.5\n" + extra +
      "\n";
  const std::size_t transitions = long_nets[net].find("[transitions]");
  ModelDescription model = described(long_nets[net].substr(0, transitions) + toml + long_nets[net].substr(transitions) +
                                     "\nn = { rate = 0.1 }");
  INFO("net " << net << " with " << extra);
  on_every_instruction_set([&](const std::string&) {
    for (const bool busy : {true, false}) {
      model.run.record = busy ? std::vector<Text>{"I", "area"} : std::vector<Text>{"I"};
      const Paths wide = run(model, "auto", {5, 7, busy}), alone = run(model, "auto", {5, 7, busy, 1});
      REQUIRE(wide.on_lanes());
      CHECK(*std::max_element(wide.events.begin(), wide.events.end()) > 800);
      CHECK(identical_paths(wide, alone));
      CHECK(!identical_paths(wide, run(model, "auto", {5, 8, busy, 1})));
    }
  });
}

TEST_CASE("clocks that tie or remember follow the same law on lanes as under first-reaction", "[lanes]") {
  const std::string law = GENERATE("fixed(0.4)", "uniform(low=0.1, high=0.9)", "empirical(values=[0.1, 0.9])");
  for (const std::string memory : {"restart", "resume", "repeat"}) {
    const auto keys = [&](const std::string& which) { return fmt::format("delay = '{}', memory = '{}'", law, which); };
    INFO(keys(memory));
    const std::vector<double> oracle = finished(keys(memory), "first-reaction", 1);
    CHECK(statistics::ks_two_sample(oracle, finished(keys(memory), "auto", 2)) > 1e-4);
    if (memory == "resume") CHECK(statistics::ks_two_sample(oracle, finished(keys("repeat"), "auto", 2)) < 1e-4);
  }
}

TEST_CASE("on lanes a resumed fixed delay ends at the decimal time, and ties there", "[lanes]") {
  const Paths paths = run(R"toml(places = { Job = 1, Off = 0, Prize = 1, Mine = 0 }
      run = { until = 1, every = 1 }
      [transitions]
      a = { reaction = "Job + Prize -> Mine", per = "Job", delay = "fixed(0.3)", guard = "Off == 0", memory = "resume", weight = 3 }
      b = { reaction = "-> Off", at = [0.1, 0.4] }
      c = { reaction = "Off ->", delay = "fixed(0.2)", servers = 1 }
      d = { reaction = "Prize ->", at = 0.7 })toml",
                          "auto", {2000, 1, true});
  CHECK(paths.on_lanes());
  CHECK(std::all_of(paths.logs.begin(), paths.logs.end(), [](const EventLog& log) {
    return log.time == std::vector{0.1, 0.3, 0.4, 0.6, 0.7};
  }));
  CHECK(statistics::z_test(paths.last("Mine"), 0.75) > 1e-4);
}

// With h = (age / scale)^2, a clock adds 2 h / scale, and 2 / scale less if it fires.
TEST_CASE("the score of many Weibull clocks is that of their formula", "[lanes]") {
  const std::string driver = GENERATE("auto", "rssa"), scale = GENERATE("", "sweep.grid.scale = [3]\n");
  const Paths paths = run(scale + R"toml(parameters.scale = 3
      run = { until = 20000, every = 20000, score = ["scale"] }
      places.N = 0
      transitions.tick = { reaction = "-> N", delay = "weibull(shape=2, scale=scale)" })toml",
                          driver, {4, 1, true});
  for (std::size_t path = 0; path < paths.count; ++path) {
    double score = 0, before = 0;
    for (const double time : paths.logs[path].time)
      score += (std::pow((time - std::exchange(before, time)) / 3, 2) - 1) * 2 / 3;
    score += std::pow((20000 - before) / 3, 2) * 2 / 3;
    CHECK(std::abs(paths.extras.back()[path] - score) < 1e-9);
  }
}

TEST_CASE("a net of many places and long sums has the hazards that are written, at any width", "[lanes]") {
  const ModelDescription model = described(R"toml(sets.age = "1..50"
      parameters.z = 1.1
      places.I = { for = "a in age", initial = "mod(a, 4)" }
      observables.hits = "count(hit)"
      observables.force = { for = "a in age", value = "sum(z * (1 + sqrt(a * b)) * I[b] / (700 * (a + b)) for b in age)" }
      observables.expected = "integral(sum(force))"
      run = { until = 100, every = 10, record = ["hits", "expected"] }
      [transitions]
      hit = { for = "a in age", rate = "force[a]" }
      go = { for = "a in age", reaction = "I[a] ->", rate = 0.02 }
      come = { reaction = "-> I[7]", rate = 0.3, do = ["I[8] += 1"] })toml");
  on_every_instruction_set([&](const std::string&) {
    const Paths wide = run(model, "auto", {6, 1, true});
    CHECK(wide.on_lanes());
    CHECK(identical_paths(wide, run(model, "auto", {6, 1, true, 1})));
  });
  ModelDescription scored = model;
  scored.run.score = {"z"};
  CHECK(run(model, "auto", {1, 1, true}).logs[0].time == run(scored, "auto", {1, 1, true}).logs[0].time);
  const Paths paths = run(model, "auto", {1000});
  std::vector<double> excess = paths.last("hits");
  const std::vector<double> expected = paths.last("expected");
  for (std::size_t k = 0; k < excess.size(); ++k) excess[k] -= expected[k];
  CHECK(statistics::z_test(excess, 0) > 1e-4);
  CHECK(statistics::z_test(excess, statistics::mean(expected) / 50) < 1e-4);
}

TEST_CASE("a net leaves the lanes if a firing changes few of its many expressions or clocks", "[lanes]") {
  const auto on_lanes = [](const std::string& read) {
    return compiled(described(R"toml(sets = { site = "1..100", k = "1..40" }
        places = { X = { for = "i in site", initial = 5 } }
        run.until = 1
        transitions.go = { for = "i in site", reaction = "X[i] ->", rate = "sum(exp(-i / (j + )toml" +
                              read + R"toml()) for j in k)" })toml"))
               ->lanes() > 1;
  };
  CHECK(!on_lanes("X[i]"));
  CHECK(on_lanes("sum(X)"));
  for (const int stages : {4, 40}) {
    const ModelDescription ring = described(fmt::format("parameters.n = {}\n", stages) + R"toml(sets.stage = "0..n - 1"
        places.P = { for = "i in stage", initial = "i < 2" }
        run.until = 1
        transitions.go = { for = "i in stage", reaction = "P[i] -> P[mod(i + 1, n)]", delay = "gamma(shape=2, scale=1)" })toml");
    CHECK((compiled(ring)->lanes() > 1) == (stages == 4));
  }
}

TEST_CASE("`do` on lanes draws Poisson counts, and refuses a bad count", "[lanes]") {
  const auto after = [](const std::string& action) {
    return run(
        "places = { Go = 1, N = 0 }\nrun = { until = 1, every = 1 }\n"
        "transitions.go = { reaction = 'Go ->', immediate = true, do = ['" +
            action + "'] }",
        "auto", {4000});
  };
  for (const double mean : {0.3, 4.0, 60.0}) {
    const std::vector<double> counts = after(fmt::format("N += poisson(mean={})", mean)).last("N");
    std::vector<double> squares;
    for (const double count : counts) squares.push_back((count - mean) * (count - mean));
    CHECK(statistics::z_test(counts, mean) > 1e-4);
    CHECK(statistics::z_test(squares, mean) > 1e-4);
  }
  CHECK(after("N += 0.07; N *= 100").status[0] == Status::bad_count);
  CHECK(after("N += 100; N *= 0.07").last("N")[0] == 7);
  CHECK_THAT(after("N -= 1").failures.at(0).message, ContainsSubstring("transition 'go': 'N' would hold -1 tokens"));
}

TEST_CASE("a score with steady and timed drifts is the same whatever is sampled", "[lanes]") {
  const auto scores = [](const std::string& keys) {
    return run(R"toml(parameters.p = 0.8
        places = { X = 1, Y = 0 }
        observables.area = "integral(X)"
        [transitions]
        go = { reaction = "X -> Y", rate = "p * (1 + sin(t))" }
        back = { reaction = "Y -> X", rate = "p" }
        [run]
        until = 4
        score = ["p"]
        )toml" + keys,
               "auto", {1000})
        .extras.back();
  };
  CHECK(scores("every = 0.5") == scores("record = ['X']"));
  CHECK(statistics::z_test(scores("every = 0.5"), 0) > 1e-4);
}
