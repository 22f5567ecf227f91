// Replicates that are paused, changed and copied.
#include <clockrace/runtime/stepper.hpp>

#include "catch.hpp"
#include "comparison.hpp"
#include "random_nets.hpp"

using namespace model_runs;

namespace {

using Values = std::vector<double>;

Stepper started(ModelDescription model, const std::string& driver, std::size_t replicates, unsigned threads = 1) {
  model.run.replicates = std::to_string(replicates);
  return {on_driver(std::move(model), driver), 7, threads};
}

Stepper started(const std::string& toml, const std::string& driver, std::size_t replicates) {
  return started(described(toml), driver, replicates);
}

Values all(const Stepper& stepper, double value) { return Values(stepper.size(), value); }

// The least p-value of the differences between one run and a run in pieces, at each of the model's samples.
double p_value_of_pieces(const ModelDescription& model, const std::string& driver, std::size_t replicates) {
  const Paths whole = run(model, driver, {replicates, 99});
  const ResultLayout& layout = whole.model->layout();
  Stepper stepper = started(model, driver, replicates);
  double least = 1;
  for (std::size_t sample = 0; sample < layout.times.size(); ++sample) {
    const double from = stepper.time(), to = layout.times[sample];
    for (const double share : {0.25, 0.5, 0.5, 0.83}) stepper.advance(from + share * (to - from));
    stepper.advance(to);
    for (const Variable& variable : layout.paths) {
      if (variable.elements > 1 || variable.name == "flow") continue;
      const Values a = coarse(whole.at(variable.name, sample)), b = coarse(stepper.get(variable.name));
      least = std::min({least, statistics::ks_two_sample(a, b), same_mean(a, b)});
    }
  }
  return least;
}

}  // namespace

TEST_CASE("on random nets, advancing in pieces gives the law of one run", "[nets][stepping]") {
  std::size_t compared = 0;
  for (const std::uint64_t seed : seeds(36)) {
    const std::string toml = RandomNet(seed).toml();
    const ModelDescription model = described(toml);
    if (!run(model, "auto", {3000, 5}).failures.empty()) continue;
    for (const std::string& driver : {drivers[0], drivers[1 + seed % (drivers.size() - 1)]}) {
      INFO("net " << seed << " under " << driver << "\n" << toml);
      CHECK(p_value_of_pieces(model, driver, 600) > 1e-7);
      ++compared;
    }
  }
  CHECK(compared > 0);
}

TEST_CASE("every kind of clock keeps what it knows across a pause", "[stepping]") {
  const std::string keys = GENERATE(
      "delay = 'gamma(shape=4, scale=0.2)'", "delay = 'fixed(0.75)', servers = 2",
      "delay = 'weibull(shape=3, scale=1)', servers = 2, guard = 'Up', memory = 'resume'",
      "delay = 'lognormal(mu=-1, sigma=1.5)', servers = 2, guard = 'Up', memory = 'repeat'",
      "delay = 'uniform(low=0, high=1 + Up + Done)', servers = 2, guard = 'Up', memory = 'repeat'",
      "delay = 'empirical([0, 0.25, 0.5, 1])', servers = 1, guard = 'Up', memory = 'resume'",
      "delay = 'weibull(shape=3, scale=1)', guard = 'Up', memory = 'continue'",
      "delay = 'gamma(shape=4, scale=0.1)', speed = '1 / Q'", "delay = 'weibull(shape=3, scale=2)', age = 1",
      "delay = 'weibull(shape=3, scale=2)', age = -1", "delay = 'weibull(shape=2, scale=1)', hazard_ratio = 'Up'",
      "delay = 'gamma(shape=0.05, scale=40)'", "delay = 'weibull(shape=3, scale=1)', do = ['total += waited']");
  const ModelDescription model = described(R"toml(places = { Q = 5, Up = 1, Down = 0, Done = 0 }
      parameters = { total = 0 }
      observables = { area = "integral(Q * t)", waits = "total" }
      run = { until = 2, every = 1 }
      [transitions]
      fail = { reaction = "Up -> Down", rate = 2 }
      mend = { reaction = "Down -> Up", rate = 6 }
      serve = { reaction = "Q -> Done", )toml" +
                                           keys + " }");
  for (const std::string driver : {"auto", "rssa"}) {
    INFO(keys << " under " << driver);
    CHECK(p_value_of_pieces(model, driver, 3000) > 1e-5);
  }
}

TEST_CASE("a delay without inputs keeps its age from time 0 across a pause", "[stepping]") {
  const ModelDescription model = described(R"toml(places.N = 0
      run = { until = 2, every = 1 }
      transitions.come = { reaction = "-> N", delay = "weibull(shape=2, scale=1)", memory = "continue" })toml");
  CHECK(p_value_of_pieces(model, "auto", 1000) > 1e-5);
}

TEST_CASE("tokens keep their attributes, their order and their clocks across a pause", "[stepping][attributes]") {
  const std::string keys =
      GENERATE("delay = 'fixed(job.size)', speed = '2 / Q'", "delay = 'empirical([0.1, 0.25])', speed = '1 / Q'",
               "delay = 'gamma(shape=4, mean=job.size)', servers = 1, memory = 'resume'",
               "delay = 'lognormal(mu=log(job.size), sigma=1)', servers = 2, memory = 'repeat'",
               "delay = 'fixed(job.size)', guard = 'job.size < 0.3 or mod(Q, 2) == 0', memory = 'resume'",
               "rate = '4 * job.size * waited(Q)'");
  const ModelDescription model = described(R"toml(tokens.job.size = "categorical(weights=[1, 1, 1]) / 4"
      places = { Q = { holds = "job", initial = 3, order = "job.size" }, Ids = 0, Sizes = 0 }
      run = { until = 2, every = 1 }
      [transitions]
      come = { reaction = "-> Q", at = 0.25, repeat = 0.25 }
      serve = { reaction = "Q ->", do = ["Ids += job.id", "Sizes += 4 * job.size"], )toml" +
                                           keys + " }");
  INFO(keys);
  CHECK(p_value_of_pieces(model, "auto", 1000) > 1e-5);
  CHECK_THROWS_WITH(started(model, "auto", 1).set("Q", Values(1, 1)), ContainsSubstring("its tokens have attributes"));
}

TEST_CASE("an arrival process keeps its phase across a pause", "[stepping]") {
  const std::string guard = GENERATE("", ", guard = 'N < 1000'");
  const ModelDescription model = described(R"toml(places.N = 0
      run = { until = 3, every = 1 }
      [transitions]
      come = { reaction = "-> N", delay = "map(D0=[[-20.1, 0.1], [0.1, -1.1]], D1=[[20, 0], [0, 1]])" )toml" +
                                           guard + "}");
  for (const std::string driver : {"auto", "rssa"}) CHECK(p_value_of_pieces(model, driver, 2000) > 1e-5);
}

TEST_CASE("an epidemic on a network keeps its contacts across a pause", "[stepping]") {
  const std::string infect = GENERATE("rate = 0.3", "per = 'I[i]', delay = 'weibull(shape=3, scale=1.5)'",
                                      "per = 'I[i]', delay = 'gamma(shape=3, scale=0.5)', memory = 'continue'");
  const ModelDescription model = described(R"toml(sets.node = "1..12"
      observables = { ill = "sum(I)", well = "sum(S)" }
      run = { until = 4, every = 2, record = ["ill", "well"] }
      [places]
      I = { for = "i in node", initial = "i == 1" }
      S = { for = "i in node", initial = "i > 1" }
      [transitions]
      recover = { for = "i in node", reaction = "I[i] ->", delay = "gamma(shape=5, scale=0.3)" }
      infect = { for = "i in node, j in node", where = "i != j and abs(i - j) < 4", reaction = "I[i] + S[j] -> I[i] + I[j]", )toml" +
                                           infect + "}");
  CHECK(p_value_of_pieces(model, "rssa", 2000) > 1e-5);
}

TEST_CASE("the approximate methods keep their stages, lags and schedule across a pause", "[stepping]") {
  const ModelDescription model = described(R"toml(places = { A = 2000, B = 0 }
      observables.area = "integral(A)"
      run = { until = 2, every = 1 }
      [transitions]
      go = { reaction = "A -> B", delay = "erlang(shape=4, mean=1)" }
      add = { reaction = "-> 100 A", at = 0.25, repeat = 0.5 })toml");
  for (const std::string method : {"tau", "langevin"}) {
    ModelDescription stepped = model;
    stepped.run.dt = "0.002";
    CHECK(p_value_of_pieces(stepped, method, 200) > 1e-5);
  }
  Stepper lagged = started("continuous.x = { initial = 1, derivative = '-lag(x, 1)' }\nrun.until = 3", "ode", 1);
  for (const double time : {0.4, 1.7, 3.0}) lagged.advance(time);
  CHECK(lagged.get("x")[0] == Approx(-1.0 / 6).epsilon(1e-6));
}

TEST_CASE("copies keep their ages, and share no coming event", "[stepping]") {
  const std::string toml = R"toml(places = { Up = 1, Done = 0 }
      run.until = 9
      transitions.fail = { reaction = "Up -> Done", delay = "weibull(shape=2, scale=3)" })toml";
  for (const std::string& driver : drivers) {
    Stepper stepper = started(toml, driver, 20);
    stepper.advance(2);
    const Values up = stepper.get("Up");
    stepper.resample(std::vector<std::size_t>(4000, std::ranges::find(up, 1) - up.begin()));
    stepper.advance(3);
    CAPTURE(driver);
    CHECK(statistics::z_test(stepper.get("Up"), std::exp(4.0 / 9 - 1)) > 1e-4);
  }
}

TEST_CASE("setting a place or a parameter keeps the other clocks, counts and integrals", "[stepping]") {
  const std::string toml = R"toml(places = { A = 4, B = 0 }
      parameters = { d = 2, twice = "2 * d" }
      observables = { area = "integral(A)", new = "change(count(go))", fired = "count(go)" }
      run.until = 20
      transitions.go = { reaction = "A -> B", delay = "fixed(twice)" })toml";
  for (const std::string& driver : drivers) {
    CAPTURE(driver);
    Stepper stepper = started(toml, driver, 3000);
    stepper.advance(1);
    stepper.set("A", all(stepper, 6));
    stepper.advance(2);
    stepper.set("d", all(stepper, 3));
    CHECK(stepper.get("twice") == all(stepper, 6));
    stepper.advance(5.5);
    CHECK(stepper.get("area") == all(stepper, 4 + 6 * 4.5));
    stepper.set("A", all(stepper, 3));
    stepper.advance(6);
    CHECK(statistics::z_test(stepper.get("B"), 2) > 1e-4);
    const Values early = stepper.get("B");
    CHECK(stepper.get("new") == early);
    stepper.set("B", all(stepper, 0));
    stepper.advance(7);
    CHECK(stepper.get("fired") == all(stepper, 3));
    CHECK(stepper.get("new")[0] == 3 - early[0]);
  }
}

TEST_CASE("setting a parameter acts on running clocks as a do does", "[stepping]") {
  const std::string clocks = GENERATE(
      "go = { reaction = 'A -> B', delay = 'fixed(2 * L)' }\n"
      "rival = { reaction = 'A ->', delay = 'uniform(low=1.8 * L, high=2 * L)' }",
      "go = { reaction = 'A -> B', delay = 'uniform(low=0, high=3)', hazard_ratio = '2 / L', guard = 'On', "
      "memory = 'repeat' }");
  const std::string toml = R"toml(places = { A = 1, B = 0, On = 1 }
      parameters.L = 1
      run = { until = 3.2, times = [3.2] }
      [transitions]
      off = { reaction = "On ->", at = 1.5 }
      on = { reaction = "-> On", at = 2 }
      )toml" + clocks;
  Stepper stepper = started(toml, "auto", 20'000);
  stepper.advance(1.7);
  stepper.set("L", all(stepper, 0.5));
  stepper.advance(3.2);
  const Paths assigned = run(toml + "\nchange = { at = 1.7, do = ['L = 0.5'] }", "auto", {20'000});
  CHECK(same_mean(stepper.get("B"), assigned.last("B")) > 1e-4);
}

TEST_CASE("a law that is set to be sharp still races in its true order", "[stepping]") {
  Stepper stepper = started(R"toml(places = { A = 0, First = 0 }
      parameters.shape = 2
      run.until = 99
      [transitions]
      come = { reaction = "-> A", at = 1 }
      one = { reaction = "A -> First", delay = "gamma(shape=shape, scale=1)" }
      two = { reaction = "A ->", delay = "gamma(shape=shape, scale=1)" })toml",
                            "auto", 4000);
  stepper.set("shape", all(stepper, 0.03));
  stepper.advance(99);
  CHECK(statistics::z_test(stepper.get("First"), 0.5) > 1e-4);
}

TEST_CASE("stepping depends on the seed and the calls, and not on the threads", "[stepping]") {
  const ModelDescription model = described(R"toml(places = { S = 95, I = 5 }
      run = { until = 9, times = [4, 9], stop = "I == 0" }
      [transitions]
      infect = { reaction = "S + I -> 2 I", rate = 0.004 }
      recover = { reaction = "I ->", rate = 0.4 })toml");
  Stepper one = started(model, "auto", 3000, 1), many = started(model, "auto", 3000, 3);
  one.advance(4);
  CHECK(one.get("S") == run(model, "auto", {3000, 7}).at("S", 0));
  one.advance(9);
  for (const double time : {4, 9}) many.advance(time);
  CHECK(one.get("S") == many.get("S"));
  CHECK(std::ranges::count(one.stopped(), true) == std::ranges::count(one.get("I"), 0));
}

TEST_CASE("a stepper refuses what it cannot do, and is then as it was", "[stepping]") {
  Stepper stepper = started(R"toml(sets.kind = "1..n"
      parameters = { n = 2, k = 1 }
      places.A = { for = "i in kind", initial = 3 }
      observables.total = "sum(A)"
      run.until = 2
      transitions.go = { for = "i in kind", reaction = "A[i] ->", rate = "k" })toml",
                            "auto", 2);
  CHECK(stepper.shape("A") == std::vector<std::size_t>{2});
  CHECK_THROWS_WITH(stepper.get("totl"), ContainsSubstring("did you mean 'total'"));
  CHECK_THROWS_WITH(stepper.set("total", Values{1, 1}), ContainsSubstring("only a place or a parameter can be set"));
  CHECK_THROWS_AS(stepper.set("n", Values{3, 3}), InputError);
  CHECK_THROWS_WITH(stepper.set("A", Values{1, 1}), ContainsSubstring("needs 4 values"));
  CHECK_THROWS_WITH(stepper.set("A", Values{1, 1, 0.5, 1}), ContainsSubstring("in replicate 1"));
  CHECK_THROWS_WITH(stepper.advance(3), ContainsSubstring("until = 2"));
  CHECK_THROWS_WITH(stepper.resample(std::vector<std::size_t>{2}), ContainsSubstring("no replicate 2"));
  stepper.set("k", Values{1, -1});
  CHECK_THROWS_WITH(stepper.advance(1), ContainsSubstring("in replicate 1"));
  CHECK(stepper.time() == 0);
  CHECK(stepper.get("A") == Values(4, 3));
}
