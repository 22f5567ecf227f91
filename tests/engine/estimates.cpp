// Likelihoods, scores, proposals, splitting and common random numbers, in model files.
#include <clockrace/io/model/csv.hpp>
#include <clockrace/io/model/overrides.hpp>
#include <clockrace/io/report/read_events.hpp>
#include <clockrace/runtime/likelihood.hpp>

#include <cmath>

#include "catch.hpp"
#include "model_runs.hpp"
#include "random_nets.hpp"
#include "statistics.hpp"

using namespace model_runs;

namespace {

const std::string scored_preamble = R"toml(
[sets]
site = "0..2"
[parameters]
a = 1.25
k = 1
twice = "2 * a"
D0 = [["-2 - a", 1], [0.5, -1]]
D1 = [["a", 1], [0.25, 0.25]]
[places]
A = 4
B = 1
C = 0
S = { for = "i in site", initial = "i > 0" }
X = { for = "i in site", initial = "i == 0" }
[observables]
force = "sum(a * (i + 1) * X[i] for i in site)"
[run]
until = 2
every = 1
)toml";

// Each has the parameter `a` somewhere else.
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
const std::vector<std::string> races{
    "x = { reaction = '2 A -> B', rate = 'twice / 4' }\ny = { reaction = 'B -> 2 A', hazard = 'a^2 * B / (1 + a * B)' "
    "}",
    "x = { reaction = 'A -> B', rate = '1 + sin(a * t)^2', guard = 'B < 4' }\ny = { reaction = 'B -> A', rate = 'a' }",
    "x = { for = 'i in site', reaction = 'S[i] -> X[i]', rate = 'force / 2' }",
    "x = { reaction = 'A -> B', rate = 'a * k' }\ny = { at = 0.5, do = ['k = 3'] }",
    "x = { reaction = 'A -> B', delay = 'weibull(shape=a, scale=1)' }\ny = { reaction = 'B -> A', delay = "
    "'lognormal(mu=0, sigma=a)' }",
    "x = { reaction = 'A -> B', delay = 'gamma(shape=2, scale=a)' }\ny = { reaction = 'A -> C', delay = "
    "'weibull(shape=2, scale=twice)' }",
    "x = { reaction = 'A -> B', delay = 'gamma(shape=a, scale=0.5)', servers = 2, guard = 'C != 1' }\n"
    "y = { reaction = 'A -> C', rate = 0.3 }\nz = { reaction = '-> C', delay = 'gamma(shape=2, rate=a)' }",
    "x = { reaction = 'A -> B', delay = 'weibull(shape=2, scale=a * B)', hazard_ratio = 'a', age = 0.5 }",
    "x = { reaction = 'A -> B', delay = 'gamma(shape=2, scale=0.5)', speed = 'a / A' }",
    "x = { reaction = 'A -> B', delay = 'weibull(shape=2, scale=a)', guard = 'mod(C, 2) == 0', memory = 'resume' }\n"
    "y = { reaction = '-> C', rate = 2 }",
    "x = { reaction = 'A -> B', delay = 'weibull(shape=2, scale=a)', guard = 'mod(C, 2) == 0', memory = 'repeat' }\n"
    "y = { reaction = '-> C', rate = 2 }",
    "x = { reaction = 'B -> B + C', delay = 'weibull(shape=2, scale=a)', memory = 'continue' }\ny = { reaction = 'A -> "
    "B', delay = 'fixed(0.7)', servers = 1 }",
    "x = { for = 'i in site, j in site', where = 'i != j', reaction = 'X[i] + S[j] -> X[i] + X[j]', per = 'X[i]', "
    "delay = 'gamma(shape=2, scale=a / 2)' }\n"
    "y = { for = 'i in site', reaction = 'X[i] ->', delay = 'lognormal(mu=0, sigma=0.5)' }",
    "x = { reaction = '-> C', delay = 'map(D0=D0, D1=D1)' }",
    "x = { reaction = '-> C', delay = 'map(D0=D0, D1=D1)', do = ['B += mark'], guard = 'B < 9' }\ny = { reaction = 'B "
    "->', rate = 1 }",
    "x = { reaction = 'A -> C', rate = 1 }\ny = { reaction = 'C -> A', immediate = true, weight = 'a' }\n"
    "z = { reaction = 'C -> B', immediate = true, weight = 'B' }",
};

// NOLINTEND(bugprone-suspicious-missing-comma)

ModelDescription model_of(const std::string& transitions, const std::string& run_keys = "") {
  return described(scored_preamble + run_keys + "\n[transitions]\n" + transitions);
}

std::vector<double> log_likelihoods(ModelDescription model, double a, const std::vector<EventLog>& logs) {
  clockrace::apply({{{"a", fmt::format("{}", a)}}, {}}, model);
  std::vector<double> values;
  for (const LogLikelihood& found : Likelihood(model).of(logs)) values.push_back(found.value);
  return values;
}

LogLikelihood likelihood_of(const std::string& transitions, const std::string& events) {
  const Likelihood model(model_of(transitions));
  return model.of(events_in(read_csv("e.csv", events, 2), model.layout()).logs).at(0);
}

bool reads_mark(const std::string& race) { return race.find("mark") != std::string::npos; }

}  // namespace

TEST_CASE("a score is the derivative of the likelihood, and changes no path") {
  for (const std::string& race : races) {
    for (const std::string driver : {"auto", "rssa", "next-reaction"}) {
      for (const std::string stop : {"", "stop = 'B == 3'\n"}) {
        if (reads_mark(race)) continue;
        INFO(race << "\n" << driver << " " << stop);
        const ModelDescription model = model_of(race, stop);
        const Paths scored = run(model_of(race, stop + "score = ['a']"), driver, {.replicates = 40, .log = true});
        const Paths plain = run(model, driver, {.replicates = 40});
        CHECK(scored.events == plain.events);
        CHECK(scored.last("B") == plain.last("B"));
        const double h = 1e-5;
        const auto above = log_likelihoods(model, 1.25 + h, scored.logs),
                   below = log_likelihoods(model, 1.25 - h, scored.logs);
        for (std::size_t k = 0; k < scored.count; ++k)
          REQUIRE(scored.extras[0][k] == Approx((above[k] - below[k]) / (2 * h)).margin(1e-4));
      }
    }
  }
}

TEST_CASE("a log weight is the difference of two log-likelihoods") {
  for (const std::string& race : races) {
    for (const std::string driver : {"auto", "first-reaction", "composition-rejection"}) {
      if (reads_mark(race)) continue;
      INFO(race << "\n" << driver);
      const Paths sampled =
          run(model_of(race, "score = ['a']\n[proposal]\na = 1.6"), driver, {.replicates = 40, .log = true});
      const auto at = [&](double a) { return log_likelihoods(model_of(race), a, sampled.logs); };
      const auto own = at(1.25), other = at(1.6), above = at(1.25 + 1e-6);
      for (std::size_t k = 0; k < sampled.count; ++k) {
        REQUIRE(sampled.extras[0][k] == Approx(own[k] - other[k]).margin(1e-7));
        REQUIRE(sampled.extras[1][k] == Approx((above[k] - own[k]) / 1e-6).margin(1e-3));
      }
    }
  }
}

// These hold only if the likelihood is that of the paths that the drivers draw.
TEST_CASE("scores have the mean 0, and weights the mean 1") {
  for (const std::string& race : races) {
    INFO(race);
    CHECK(statistics::z_test(run(model_of(race, "score = ['a']"), "auto", {4000}).extras[0], 0) > 1e-4);
    std::vector<double> weights = run(model_of(race, "[proposal]\na = 1.4"), "auto", {4000}).extras[0];
    for (double& weight : weights) weight = std::exp(weight);
    CHECK(statistics::z_test(weights, 1) > 1e-4);
    CHECK(statistics::z_test(weights, 1.2) < 1e-4);
  }
}

TEST_CASE("likelihoods worked by hand") {
  const std::string death = "x = { reaction = 'A ->', rate = 'a' }";
  CHECK(likelihood_of(death, "time,transition\n").value == Approx(-1.25 * 4 * 2));
  CHECK(likelihood_of(death, "Time;Transition\r\n1,5;x\r\n0,5;X\r\n").value ==
        Approx(std::log(5 * 3.75) - 1.25 * (2 + 3 + 1)));
  // An event at the horizon leaves the others' survival in.
  CHECK(likelihood_of(death, "time,transition\n2,x\n").value == Approx(std::log(5) - 10));
  const std::string wear = "x = { reaction = 'A ->', delay = 'weibull(shape=2, scale=1)', age = 1 }";
  CHECK(likelihood_of(wear, "time,transition,token\n1,x,2\n").value == Approx(std::log(4) - 3 - 3 * 8));
  CHECK(likelihood_of(wear, "time,transition\n1,x\n").value == Approx(std::log(4 * 4) - 3 - 3 * 8));
  CHECK(likelihood_of("x = { hazard = '2 * t' }", "time,transition\n1.5,x\n").value == Approx(std::log(3) - 4));
  CHECK(
      likelihood_of("x = { for = 'i in site', reaction = 'S[i] ->', rate = 'i' }", "time,transition\n1,x[2]\n").value ==
      Approx(std::log(2) - 4));
  const std::string ticks = "x = { reaction = 'B ->', delay = 'empirical(values=[0.5, 1, 2], weights=[1, 2, 1])' }";
  CHECK(likelihood_of(ticks, "time,transition\n1,x\n").value == Approx(std::log(0.5)));
  CHECK(likelihood_of(ticks, "time,transition\n").value == -HUGE_VAL);
}

TEST_CASE("events may leave out what is scheduled or forced") {
  const std::string net =
      "r = { reaction = '-> C', at = 1 }\ni = { reaction = 'C -> B', immediate = true }\nx = { reaction = 'B ->', rate "
      "= 1 }";
  const double expected = std::log(2) - 1 - 2 * 0.5 - 0.5;
  CHECK(likelihood_of(net, "time,transition\n1.5,x\n").value == Approx(expected));
  CHECK(likelihood_of(net, "time,transition\n1,r\n1,i\n1.5,x\n").value == Approx(expected));
  CHECK_THAT(likelihood_of(net, "time,transition\n1.2,r\n").impossible, ContainsSubstring("not at one of its times"));
}

TEST_CASE("an impossible event is named, and an open one refused") {
  const LogLikelihood twice = likelihood_of("x = { reaction = 'B ->', rate = 1 }", "time,transition\n0.5,x\n0.75,x\n");
  CHECK(twice.value == -HUGE_VAL);
  CHECK_THAT(twice.impossible, ContainsSubstring("event 2 ('x' at time 0.75)"));
  CHECK_THAT(likelihood_of("x = { reaction = 'B ->', delay = 'uniform(low=1, high=3)' }", "time,transition\n0.5,x\n")
                 .impossible,
             ContainsSubstring("'x'"));
  const std::string queue =
      "x = { reaction = '-> B', rate = 1 }\ny = { reaction = 'B ->', delay = 'gamma(shape=2, scale=1)' }";
  CHECK_THROWS_WITH(likelihood_of(queue, "time,transition\n0.5,x\n1,y\n"),
                    ContainsSubstring("leaves open which of 2 tokens"));
  CHECK_THROWS_WITH(likelihood_of(races.back(), "time,transition\n0.5,x\n"),
                    ContainsSubstring("leave open which immediate"));
  CHECK_THROWS_WITH(likelihood_of(queue, "time,transition\n0.5,x\n1,yy\n"),
                    ContainsSubstring("e.csv:3: unknown transition"));
  CHECK_THROWS_WITH(likelihood_of(queue, "time,transition,replicates\n1,x,0\n"), ContainsSubstring("'replicate'?"));
  CHECK_THROWS_WITH(likelihood_of(queue, "time,transition\n3,x\n"), ContainsSubstring("after until"));
  CHECK_THROWS_WITH(likelihood_of("x = { at = 1, do = ['C = poisson(mean=1)'] }", "time,transition\n"),
                    ContainsSubstring("random draw"));
}

TEST_CASE("the paths of random nets are possible under them") {
  std::size_t followed = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const std::string toml = RandomNet(seed).toml();
    INFO(toml);
    try {
      const Likelihood model(described(toml));
      const Paths paths = run(toml, "auto", {.replicates = 6, .log = true});
      for (std::size_t k = 0; k < paths.count; ++k) {
        if (failed(paths.status[k])) continue;
        const LogLikelihood found = model.of({&paths.logs[k], 1})[0];
        INFO(found.impossible);
        REQUIRE(std::isfinite(found.value));
        ++followed;
      }
    } catch (const InputError& refusal) {
      CHECK_THAT(refusal.what(), ContainsSubstring("random") || ContainsSubstring("which tokens") ||
                                     ContainsSubstring("repeats a duration") || ContainsSubstring("attributes"));
    }
  }
  CHECK(followed > 200);
}

TEST_CASE("a score or proposal that would be biased is refused") {
  const std::pair<std::string, std::string> cases[]{
      {"x = { reaction = 'A ->', delay = 'uniform(low=0, high=twice)' }", "support"},
      {"x = { reaction = 'A ->', delay = 'gamma(shape=2, scale=1, shift=a)' }", "support"},
      {"x = { reaction = 'A ->', delay = 'fixed(1)', speed = 'a' }", "support"},
      {"x = { reaction = 'A ->', rate = 1, guard = 'A > a' }", "guard"},
      {"x = { reaction = 'A ->', at = 'a' }", "`at`"},
      {"x = { rate = 1, do = ['k = a'] }", "`do`"},
      {"x = { rate = 'a', do = ['a = 2'] }", "`do`"},
      {"x = { hazard = 'if(t > a, 1, 2)' }", "condition"},
      {"x = { reaction = 'A ->', rate = 'a' }\n[places.Z]\ninitial = 'floor(a)'", "initial marking"}};
  for (const auto& refused : cases)
    for (const std::string keys : {"score = ['a']", "[proposal]\na = 2"})
      CHECK_THROWS_WITH(compiled(model_of(refused.first, keys)),
                        ContainsSubstring("biased") && ContainsSubstring(refused.second) && ContainsSubstring("'a'"));
  CHECK_THROWS_WITH(compiled(model_of("x = { rate = 'a' }", "[proposal]\na = 0")), ContainsSubstring("biased"));
  CHECK_THROWS_WITH(compiled(model_of("x = { rate = 'a - 1.25' }", "score = ['a']")), ContainsSubstring("biased"));
}

TEST_CASE("a replicate fails where its proposal rules out what the model allows") {
  for (const std::string driver : {"auto", "rssa"}) {
    const std::string net = "x = { reaction = '-> C', hazard = 'max(0, a - C)' }";
    CHECK(run(model_of(net, "[proposal]\na = 1.5"), driver, {50}).failures.empty());
    const Paths biased = run(model_of(net, "[proposal]\na = 1"), driver, {50});
    REQUIRE(!biased.failures.empty());
    CHECK_THAT(biased.failures[0].message, ContainsSubstring("log_weight") && ContainsSubstring("bias"));
  }
}

TEST_CASE("so does one whose proposal stops a rate in t for a while, but not one that only touches 0") {
  for (const std::string driver : {"auto", "rssa"}) {
    const auto failures = [&](const std::string& hazard, const std::string& study) {
      return run(model_of("x = { reaction = '-> C', hazard = '" + hazard + "' }", study), driver, {20}).failures;
    };
    CHECK_THAT(failures("max(0, a - t)", "[proposal]\na = 1").at(0).message, ContainsSubstring("bias"));
    CHECK(failures("1 + (t > 1) * (a - 2)", "[proposal]\na = 1").size() == 20);
    CHECK(failures("(a - 1.25) * (1 + sin(t))", "score = ['a']").size() == 20);
    CHECK(failures("max(0, a - t)", "[proposal]\na = 2").empty());
    CHECK(failures("a + 1 + 2 * sin(5 * t)", "[proposal]\na = 1").empty());
    CHECK(failures("a * (t > 1)", "[proposal]\na = 1").empty());
  }
}

TEST_CASE("splitting agrees with plain sampling") {
  const std::string goal = "B + 2 * C + sum(X)";
  for (const std::string& race : races) {
    INFO(race);
    const Paths plain = run(model_of(race, "stop = '" + goal + " >= 4'"), "auto", {4000});
    std::vector<double> hits;
    for (const Status status : plain.status) hits.push_back(status == Status::stopped);
    const std::string keys = "[splitting]\nimportance = '" + goal + "'\nlevels = [2, 3, 3.5, 4]\ncopies = [2, 3, 2]";
    const std::vector<double> reached = run(model_of(race, keys), "auto", {1000}).extras.back();
    const double error = std::sqrt(statistics::variance(hits) / 4000 + statistics::variance(reached) / 1000);
    CHECK(statistics::mean(reached) == Approx(statistics::mean(hits)).margin(4 * error + 1e-3));
    CHECK(run(model_of(race, keys), "auto", {.replicates = 20, .block = 3, .fresh_workers = true}).extras.back() ==
          std::vector<double>(reached.begin(), reached.begin() + 20));
  }
}

TEST_CASE("common random numbers pair scenarios") {
  const auto spread = [](const std::string& common) {
    const Paths paths = run(R"toml(
      parameters = { beta = 0.01 }
      places = { S = 195, I = 5, R = 0 }
      transitions.infect = { reaction = "S + I -> 2 I", rate = "beta" }
      transitions.recover = { reaction = "I -> R", delay = "gamma(shape=3, scale=1/3)" }
      sweep.grid = { beta = [0.01, 0.0101] }
      run = { until = 30, common_random = )toml" +
                                common + " }",
                            "auto", {500});
    std::vector<double> sizes = paths.last("R"), differences;
    for (std::size_t k = 0; k < 500; ++k) differences.push_back(sizes[500 + k] - sizes[k]);
    return statistics::variance(differences);
  };
  CHECK(spread("false") > 5 * spread("true"));
}
