// Peaks, first times and averages, against known values and against the event log.
#include "comparison.hpp"
#include "examples.hpp"
#include "random_nets.hpp"

using namespace model_runs;

namespace {

Values outcome(const Paths& paths, const std::string& name) {
  const std::vector<Variable>& all = paths.model->layout().extras;
  return paths.extras.at(std::ranges::find(all, "outcome/" + name, &Variable::name) - all.begin());
}

std::string epidemic_with_outcomes(double people) {
  return net(
      fmt::format("S = {}, I = {}", people, people / 50),
      fmt::format("infect = {{ reaction = 'S + I -> 2 I', rate = {} }}\nrecover = {{ reaction = 'I ->', rate = 1 }}",
                  2 / people),
      fmt::format(R"toml(run = {{ until = 6, every = 2, warmup = 0.5 }}
      [outcomes]
      peak = "maximum(I)"
      day = "time_of_maximum(I)"
      alarm = "first_time(I >= {})"
      gap = "minimum(abs(S - 3 * I))"
      load = "average(I)"
      )toml",
                  people / 8));
}

struct Answers {
  double peak = -1, day = NAN, alarm = NAN, gap = INFINITY, load = 0;
};

Answers by_log(const EventLog& log, double people) {
  Answers answers;
  double susceptible = people, infectious = people / 50, since = 0.5;
  for (std::size_t k = 0; k <= log.time.size(); ++k) {
    if (const double next = k < log.time.size() ? log.time[k] : 6; next > since) {
      if (infectious > answers.peak) answers.day = since;
      if (std::isnan(answers.alarm) && infectious >= people / 8) answers.alarm = since;
      answers.peak = std::max(answers.peak, infectious);
      answers.gap = std::min(answers.gap, std::abs(susceptible - 3 * infectious));
      answers.load += infectious * (next - since) / 5.5;
      since = next;
    }
    if (k == log.time.size()) break;
    susceptible -= log.transition[k] == 0;
    infectious += log.transition[k] == 0 ? 1 : -1;
  }
  return answers;
}

void check_against_log(const std::string& driver, double people, std::size_t replicates) {
  const Paths plain = run(epidemic_with_outcomes(people), driver, {replicates}),
              logged = run(epidemic_with_outcomes(people), driver, {replicates, 1, true});
  for (std::size_t k = 0; k < replicates; ++k) {
    const Answers expected = by_log(logged.logs[k], people);
    for (const Paths* paths : {&plain, &logged}) {
      CHECK(outcome(*paths, "peak")[k] == expected.peak);
      CHECK(outcome(*paths, "gap")[k] == expected.gap);
      CHECK(outcome(*paths, "day")[k] == Approx(expected.day).epsilon(1e-12));
      CHECK(outcome(*paths, "load")[k] == Approx(expected.load).epsilon(1e-9));
      const double alarm = outcome(*paths, "alarm")[k];
      CHECK((std::isnan(expected.alarm) ? std::isnan(alarm) : alarm == Approx(expected.alarm).epsilon(1e-12)));
    }
  }
}

}  // namespace

TEST_CASE("outcomes are those of the event log", "[outcomes]") {
  const std::string driver = any_driver();
  const std::size_t replicates = GENERATE(1, 40);
  CAPTURE(driver, replicates);
  check_against_log(driver, 200, replicates);
}

TEST_CASE("so they are where the model leaps", "[outcomes]") {
  const std::string driver = GENERATE("exact-leap", "sparse-exact-leap");
  const std::size_t replicates = GENERATE(1, 9);
  CAPTURE(driver, replicates);
  check_against_log(driver, 100000, replicates);
}

TEST_CASE("the outcomes of a large family's total are the same without effects", "[outcomes][shortcuts]") {
  const std::string timing = GENERATE("rate = 1", "delay = 'weibull(shape=2, scale=1)'");
  const ModelDescription model = described(net("A = { for = 'i in site', initial = 1 }, B.for = 'i in site'",
                                               "rise = { for = 'i in site', reaction = 'A[i] -> B[i]', rate = 1 }\n"
                                               "fall = { for = 'i in site', reaction = 'B[i] ->', " +
                                                   timing + " }",
                                               "sets.site = '1..70000'\nrun = { times = [3], record = [] }\n"
                                               "outcomes = { peak = 'maximum(sum(B))', load = 'average(sum(B))' }"));
  const Paths quick = run(model, "rssa"),
              plain = run(edited(model, [](auto&x) { x.shortcuts.switch_off(Shortcut::effects); }), "rssa");
  CHECK(outcome(quick, "peak")[0] > 25000);
  CHECK(same_paths(quick, plain));
}

TEST_CASE("outcomes pass over the markings within an instant, and end with the replicate", "[outcomes]") {
  const std::string driver = GENERATE_COPY(from_range(drivers), "tau");
  INFO(driver);
  const Paths paths = run(net("X = 1", R"toml(add = { reaction = "-> 4 X", at = [1, 2, 3] }
      spill = { reaction = "X ->", immediate = true, guard = "X > 6" }
      empty = { at = 4, do = ["X = 0"] })toml",
                              R"toml(run = { until = 10, stop = "X == 0" }
      [outcomes]
      peak = "maximum(X)"
      day = "time_of_maximum(X)"
      low = "minimum(X)"
      never = "first_time(X > 6)"
      load = "average(X)"
      late = "first_time(t * X >= 7.5)"
      crest = "maximum(X * t * (5 - t))"
      )toml"),
                          driver);
  CHECK(outcome(paths, "peak") == Values{6});
  CHECK(outcome(paths, "day") == Values{2});
  CHECK(outcome(paths, "low") == Values{0});
  CHECK(std::isnan(outcome(paths, "never")[0]));
  CHECK(outcome(paths, "load")[0] == Approx(18.0 / 4));
  CHECK(outcome(paths, "late")[0] == Approx(1.5));
  CHECK(outcome(paths, "crest")[0] == Approx(37.5));
}

TEST_CASE("an observable has the value so far", "[outcomes]") {
  const std::string driver = GENERATE_COPY(from_range(drivers), "tau", "ode");
  const std::size_t replicates = GENERATE(1, 70);
  CAPTURE(driver, replicates);
  const Paths paths =
      run(net("X = 2", "add = { reaction = '-> 4 X', at = 1.5 }\ntake = { reaction = '5 X ->', at = 2.5 }",
              R"toml(run = { until = 3, every = 1, warmup = 1 }
      [observables]
      peak = "maximum(X)"
      day = "time_of_minimum(X)"
      alarmed = "first_time(X > 3) < 2"
      load = "average(X)"
      )toml"),
          driver, {replicates});
  CHECK(same_bits(paths.path("peak"), {NAN, 2, 6, 6}));
  CHECK(same_bits(paths.path("day"), {NAN, 1, 1, 2.5}));
  CHECK(paths.path("alarmed") == Values{0, 0, 1, 1});
  CHECK(coarse(paths.path("load")) == coarse({NAN, NAN, 4, 3.75}));
}

TEST_CASE("the rate equations peak between their steps", "[outcomes]") {
  const Paths paths =
      run(net("A = 1, B = 0", "make = { reaction = 'A -> B', rate = 1 }\nlose = { reaction = 'B ->', rate = 2 }",
              R"toml(run = { until = 5, every = 5 }
      outcomes = { peak = "maximum(B)", day = "time_of_maximum(B)", half = "first_time(A < 0.5)" })toml"),
          "ode");
  CHECK(outcome(paths, "peak")[0] == Approx(0.25).epsilon(1e-6));
  CHECK(outcome(paths, "day")[0] == Approx(std::log(2)).epsilon(1e-3));
  CHECK(outcome(paths, "half")[0] == Approx(std::log(2)).epsilon(1e-6));
}

TEST_CASE("outcomes change no path of a random net, and bound its samples", "[outcomes][nets]") {
  const std::uint64_t seed = GENERATE(from_range(seeds(24)));
  const std::string driver = GENERATE("auto", "rssa"), toml = RandomNet(seed).toml();
  CAPTURE(seed, driver, toml);
  const Paths plain = run(toml, driver, {30}),
              paths = run(toml + "\n[outcomes]\nhigh = 'maximum(all)'\nlow = 'minimum(all)'\nmean = 'average(all)'",
                          driver, {30});
  CHECK(same_events(plain, paths));
  for (std::size_t k = 0; k < paths.count; ++k) {
    if (failed(paths.status[k])) continue;
    const auto [least, greatest] = std::ranges::minmax(paths.path("all", k));
    const double low = outcome(paths, "low")[k], high = outcome(paths, "high")[k], mean = outcome(paths, "mean")[k];
    CHECK((low <= least && greatest <= high));
    CHECK_FALSE((mean < low - 1e-9 || mean > high + 1e-9));
  }
}

TEST_CASE("what has no one value is refused as an outcome", "[outcomes]") {
  const auto [entry, cause] = GENERATE(table<std::string, std::string>({
      {"outcomes.y = 'change(X)'", "from sample to sample"},
      {"outcomes.y = 'maximum(average(X))'", "cannot contain"},
      {"outcomes.y = 'maximum(X, 1)'", "write max(a, b)"},
      {"outcomes.end_time = 'X'", "choose another"},
      {"run.warmup = 4", "must end before"},
      {"run.precision = { of = 'x', relative = 0.1 }", "did you mean 'X'"},
  }));
  CHECK_THROWS_WITH(run(net("X = 1", "go = { reaction = 'X ->', rate = 1 }", "run.until = 4\n" + entry)),
                    Catch::Contains(cause));
}
