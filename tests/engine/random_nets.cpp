// Random nets: every driver against first-reaction, and the things that a path must not depend on.
#include "random_nets.hpp"

#include <clockrace/systems/simd/instruction_set.hpp>

#include "catch.hpp"
#include "comparison.hpp"

using namespace model_runs;

TEST_CASE("on random nets every driver agrees with first-reaction", "[nets]") {
  constexpr std::size_t replicates = 1000;
  std::size_t on_lanes = 0;
  const std::vector<std::uint64_t> all = seeds(24);
  for (const std::uint64_t seed : all) {
    const std::string toml = RandomNet(seed).toml();
    const ModelDescription model = described(toml);
    const Paths oracle = run(model, "first-reaction", {replicates, 1000 + seed});
    for (const std::string& driver : drivers) {
      INFO("net " << seed << " under " << driver << "\n" << toml);
      // None of these may change the law of a path. A sharp law makes every clock keep its fine time.
      ModelDescription variant = model;
      if (seed % 5 == 1)
        variant.transitions.push_back({.name = "zz", .guard = "0", .delay = "gamma(shape=0.03, scale=1)"});
      if (seed % 3 == 0) variant.sweep.grid = {{"k", "[1]"}};
      variant.run.common_random = driver == "next-reaction" && seed % 4 < 2;
      const Paths paths = run(variant, driver, {replicates, 5000000 + seed});
      on_lanes += paths.on_lanes();
      // A net makes about 200 comparisons, so one in 50,000 nets fails by chance.
      CHECK(least_p_value(oracle, paths) > 1e-7);
      const auto unexpected = [](Status status) { return failed(status) && status != Status::too_many_events; };
      CHECK(std::none_of(paths.status.begin(), paths.status.end(), unexpected));
    }
  }
  CHECK(on_lanes >= all.size() / 4);
}

TEST_CASE("on random nets with more tokens, exact leaps agree with rssa", "[nets][leaps]") {
  std::size_t leaping = 0;
  const std::vector<std::uint64_t> all = seeds(50);
  for (const std::uint64_t seed : all) {
    const std::string toml = RandomNet(seed).toml();
    ModelDescription model = described(toml);
    for (PlaceDescription& place : model.places)
      if (place.initial && !place.indices) place.initial.text = "(" + place.initial.text + ") * 20";
    model.shortcuts.bracket_scale = seed % 2 == 0 ? 1 : 0.3;
    for (const std::string driver : {"exact-leap", "sparse-exact-leap"}) {
      const std::unique_ptr<CompiledModel> planned = compiled(model, driver);
      if (planned->layout().method != "exact-leap" || (planned->lanes() > 1) != (driver == "exact-leap")) continue;
      INFO("net " << seed << " under " << driver << ", with 20 times the tokens\n" << toml);
      CHECK(least_p_value(run(model, "rssa", {600, seed}), run(model, driver, {600, 1000 + seed})) > 1e-7);
      CHECK(same_paths(run(model, driver, {8, seed}), run(model, driver, {8, seed, true, 1, true})));
      ++leaping;
    }
  }
  CHECK(leaping >= all.size() / 5);
}

TEST_CASE("the comparison of drivers catches a planted fault") {
  const auto queue = [](const std::string& keys) {
    return run(R"toml(places = { Q = 6, Up = 1, Down = 0 }
      run = { until = 3, every = 1 }
      [transitions]
      fail = { reaction = "Up -> Down", rate = 1 }
      mend = { reaction = "Down -> Up", rate = 3 }
      serve = { reaction = "Q ->", delay = "gamma(shape=3, scale=0.2)", servers = 1, guard = "Up", )toml" +
                   keys + " }",
               "first-reaction", {5000, keys.size()});
  };
  const Paths right = queue("memory = 'resume'");
  CHECK(least_p_value(right, queue("memory = 'resume', speed = 1")) > 1e-3);
  CHECK(least_p_value(right, queue("memory = 'restart'")) < 1e-7);
  CHECK(least_p_value(right, queue("memory = 'resume', speed = 1.15")) < 1e-7);
}

// This holds the tokens and clocks, which all sparse methods share, to code that has neither.
TEST_CASE("exponential clocks are a hazard, however they are suspended and retuned") {
  const auto queue = [](const std::string& keys) {
    return R"toml(places = { Q = 5, M = 0, Done = 0, Kept = 0 }
        observables = { area = "integral(Q)", busy = "min(Q, 1 + 2 * M)" }
        run = { until = 3, every = 1, record = ["Q", "Done", "Kept", "area"] }
        [transitions]
        turn = { rate = 3, do = ["M = mod(M + 1, 3)"] }
        come = { reaction = "-> 2 Q", rate = 2 }
        lose = { reaction = "2 Q ->", rate = 0.05 }
        )toml" +
           keys;
  };
  const Paths markov = run(queue(R"toml(
      serve = { reaction = "Q -> Done", guard = "M != 1", hazard = "busy * (1 + M) * (1 + Q) / 4 / (1 + Done / 4)" }
      touch = { reaction = "Q -> Q + Kept", hazard = "busy * M / 2" })toml"),
                           "auto", {2000});
  for (const std::string memory : {"restart", "resume", "continue"}) {
    const std::string toml = queue(fmt::format(R"toml(
        serve = {{ reaction = "Q -> Done", guard = "M != 1", delay = "exponential(mean=1 + Done / 4)", {0}, {1} }}
        touch = {{ reaction = "Q -> Q + Kept", delay = "exponential(rate=0.5)", hazard_ratio = "M", {0} }})toml",
                                               "servers = '1 + 2 * M', memory = '" + memory + "'",
                                               memory == "continue" ? "hazard_ratio = '(1 + M) * (1 + Q) / 4'"
                                                                    : "speed = '1 + M', hazard_ratio = '(1 + Q) / 4'"));
    for (const std::string driver : {"auto", "first-reaction", "first-to-fire"}) {
      INFO(memory << " under " << driver);
      CHECK(least_p_value(markov, run(toml, driver, {2000, 2})) > 1e-5);
    }
  }
}

TEST_CASE("a path depends on the model, the method, the seed and its number alone", "[nets]") {
  const Trial logged{70, 3, true};
  for (const std::uint64_t seed : seeds(24)) {
    const std::string toml = RandomNet(seed).toml();
    ModelDescription model = described(toml);
    if (seed % 3 == 0) model.sweep.grid = {{"k", "[1, 2]"}};
    for (const std::string& driver : {drivers[0], drivers[1 + seed / 2 % (drivers.size() - 1)]}) {
      INFO("net " << seed << " under " << driver << "\n" << toml);
      const Paths whole = run(model, driver, logged);
      CHECK(same_paths(whole, run(model, driver, {70, 3, false})));
      for (const std::size_t block : {1, 3, 13, 33}) CHECK(same_paths(whole, run(model, driver, {70, 3, true, block})));

      const auto one_place = [](ModelDescription& m) { m.run.record = {{"B"}}; };
      CHECK(same_paths(whole, run(edited(model, one_place), driver, logged)));

      const auto finer = [](ModelDescription& m) { m.run.every = "0.125"; };
      const Paths fine = run(edited(model, finer), driver, logged);
      CHECK(same_events(whole, fine));
      CHECK(same_bits(whole.at("area", 2), fine.at("area", 16)));

      const auto backwards = [](ModelDescription& m) {
        std::reverse(m.parameters.begin(), m.parameters.end());
        std::reverse(m.places.begin(), m.places.end());
        std::reverse(m.transitions.begin(), m.transitions.end());
        std::reverse(m.observables.begin(), m.observables.end());
      };
      CHECK(same_paths(whole, run(edited(model, backwards), driver, logged)));
    }
  }
}

TEST_CASE("undoing a replicate of a large net leaves what starting afresh would", "[nets]") {
  const auto enlarge = [](ModelDescription& m) {
    m.sets.push_back({.name = "many", .range = "1..10000"});
    m.places.push_back({.name = "Idle", .indices = "n in many"});
    m.run.record = {{"A", "X", "U", "load", "area", "wave", "flow", "setting"}};
  };
  for (const std::uint64_t seed : seeds(24)) {
    const std::string toml = RandomNet(seed).toml();
    const ModelDescription model = edited(described(toml), enlarge);
    for (const std::string driver : {"rssa", "sparse-direct"}) {
      INFO("net " << seed << " under " << driver << "\n" << toml);
      CHECK(same_paths(run(model, driver, {12, 3, true}), run(model, driver, {12, 3, true, 1, true})));
    }
  }
}

TEST_CASE("paths are the same on AVX2 and AVX-512, and have the same law on every instruction set", "[nets]") {
  const std::vector<std::string> sets = instruction_sets();
  for (const std::uint64_t seed : seeds(10)) {
    const std::string toml = RandomNet(seed).toml();
    const Paths best = run(toml, "auto", {300, 3, true});
    for (const std::string& set : sets) {
      INFO("net " << seed << " on " << set << "\n" << toml);
      use_instruction_set(set);
      const Paths paths = run(toml, "auto", {300, 3, true});
      CHECK(same_paths(paths, run(toml, "auto", {300, 3, true, 5})));
      use_instruction_set(sets[0]);
      CHECK((set == "portable" ? least_p_value(best, paths) > 1e-7 : same_paths(best, paths)));
    }
  }
}

TEST_CASE("the immediates at the start of one replicate leave no trace in the next") {
  const std::string toml = R"(sets.many = "1..2000"
      places = { Idle = { for = "n in many" }, Coin = 1, A = 1 }
      run = { until = 1, record = ["A"] }
      [transitions]
      few = { reaction = "Coin ->", immediate = true }
      lots = { reaction = "Coin -> 20 A", immediate = true }
      decay = { reaction = "A ->", rate = 0.3 })";
  CHECK(same_paths(run(toml, "rssa", {30, 1, true}), run(toml, "rssa", {30, 1, true, 1, true})));
}

TEST_CASE("on random nets a score changes no path and has mean 0, and a proposal's weight has mean 1", "[nets]") {
  std::size_t scored = 0;
  for (const std::uint64_t seed : seeds(24)) {
    const std::string toml = RandomNet(seed).toml();
    ModelDescription model = described(toml);
    model.run.record = {{"A", "B", "U"}};
    ModelDescription with_score = model;
    with_score.run.score = {"z"};
    ModelDescription proposed = model;
    proposed.proposal = {{"z", "1.03"}};
    try {
      compiled(with_score);
    } catch (const InputError& refusal) {
      CHECK_THAT(refusal.what(), ContainsSubstring("would be biased"));
      continue;
    }
    for (const std::string& driver : {drivers[0], drivers[1 + seed / 2 % (drivers.size() - 1)]}) {
      INFO("net " << seed << " under " << driver << "\n" << toml);
      const Paths paths = run(with_score, driver, {500, seed});
      CHECK(same_events(paths, run(model, driver, {500, seed})));
      if (!paths.failures.empty() || statistics::variance(paths.extras.back()) < 1e-20) continue;
      ++scored;
      CHECK(statistics::z_test(paths.extras.back(), 0) > 1e-6);
      std::vector<double> weights = run(proposed, driver, {500, seed}).extras.back();
      for (double& weight : weights) weight = std::exp(weight);
      CHECK(statistics::z_test(weights, 1) > 1e-6);
    }
  }
  CHECK(scored >= seeds(24).size() / 8);
}

TEST_CASE("on random nets splitting estimates what plain replicates do", "[nets]") {
  for (const std::uint64_t seed : seeds(12)) {
    const std::string toml = RandomNet(seed).toml();
    ModelDescription model = described(toml);
    model.observables.push_back({.name = "firings", .value = "count(t0) + count(t1) + count(t2)"});
    model.run.record = {{"firings"}};
    const Paths plain = run(model, "auto", {1000, seed});
    std::vector<double> reached = plain.last("firings");
    const double level = std::max(3.0, std::ceil(statistics::mean(reached)));
    if (!plain.failures.empty()) continue;
    for (double& value : reached) value = value >= level;
    model.run.record.reset();
    model.splitting = {"firings", fmt::format("[1, {}, {}]", level - 1, level), "2"};
    const std::string& driver = drivers[seed / 2 % drivers.size()];
    INFO("net " << seed << " under " << driver << "\n" << toml);
    CHECK(same_mean(reached, run(model, driver, {1000, seed + 1}).extras.back()) > 1e-6);
  }
}
