// New values for a compiled model, against a fresh compile with the same values.
#include <clockrace/runtime/parametric_model.hpp>

#include <cmath>
#include <future>

#include "comparison.hpp"
#include "examples.hpp"
#include "random_nets.hpp"

using namespace model_runs;

namespace {

using Settings = std::vector<Setting>;

ModelDescription with(ModelDescription model, const Settings& settings, const RunDescription& run) {
  for (const Setting& setting : settings) set_parameter(model, setting);
  model.run = run;
  return model;
}

std::string text_of(const Settings& settings) {
  std::string text;
  for (const Setting& setting : settings) text += fmt::format("{} = {}\n", setting.name, setting.value);
  return text;
}

// Returns whether the settings were accepted.
bool check_as_fresh(const ParametricModel& model, const Settings& settings, const RunDescription& keys) {
  INFO(text_of(settings) << "under " << keys.method.text);
  std::shared_ptr<const CompiledModel> fresh;
  try {
    fresh = compile(with(model.description(), settings, keys));
  } catch (const InputError& refusal) {
    CHECK_THROWS_WITH(model.compile(settings, keys), std::string(refusal.what()));
    return false;
  }
  const std::shared_ptr<const CompiledModel> reused = model.compile(settings, keys);
  REQUIRE(reused->explain() == fresh->explain());
  REQUIRE(reused->warnings == fresh->warnings);
  const Trial trial{.seed = 5, .log = !fresh->layout().approximate};
  REQUIRE(same_paths(run(reused, trial), run(fresh, trial)));
  return true;
}

RunDescription keys_of(const ParametricModel& model, const std::string& method, std::size_t replicates) {
  RunDescription keys = model.description().run;
  keys.method = method;
  keys.replicates = std::to_string(replicates);
  return keys;
}

// Ordinary values, those that fold an expression away or equal another, and bad ones.
Settings random_settings(const std::vector<std::string>& names, std::mt19937_64& dice) {
  const std::vector<std::string> values{"0.4", "0.7", "1.25", "1.6", "0", "1", "1", "2", "2", "3", "0.5", "-1"};
  Settings settings;
  for (const std::string& name : names)
    if (dice() % 2) settings.emplace_back(name, values[dice() % values.size()]);
  return settings;
}

}  // namespace

TEST_CASE("on random nets new values give the paths and the errors of a fresh compile", "[nets][parametric]") {
  std::size_t calls = 0, accepted = 0;
  for (const std::uint64_t seed : seeds(36)) {
    const std::string toml = RandomNet(seed).toml();
    INFO("net " << seed << "\n" << toml);
    const ParametricModel model(edited(described(toml), [](ModelDescription& m) {
      m.parameters.push_back({.name = "held", .value = "1"});
      std::ranges::find(m.places, "S", [](const PlaceDescription& x) { return x.name.text; })->initial = "ceil(held)";
    }));
    std::mt19937_64 dice(seed);
    for (const std::string& method : {drivers[0], drivers[2 + seed / 2 % (drivers.size() - 2)]})
      for (int call = 0; call < 6; ++call, ++calls)
        accepted += check_as_fresh(model, random_settings({"k", "z", "q", "twice", "held"}, dice),
                                   keys_of(model, method, 2 + dice() % 3));
    CHECK(model.compilations() == 2);
  }
  CHECK(accepted > calls / 2);
  CHECK(accepted < calls);
}

TEST_CASE("on random nets new values give the likelihood of a fresh compile", "[nets][parametric]") {
  std::size_t finite = 0;
  for (const std::uint64_t seed : seeds(24)) {
    const std::string toml = RandomNet(seed, RandomNet::Draws::none).toml();
    const ParametricModel model(described(toml));
    const Paths paths = run(toml, "auto", {2, seed, true});
    std::mt19937_64 dice(seed);
    for (int call = 0; call < 5; ++call) {
      const Settings settings = random_settings({"z", "q"}, dice);
      const auto outcome = [&](const auto& make) {
        try {
          const std::vector<LogLikelihood> found = make()->of(std::span(paths.logs).first(1));
          finite += std::isfinite(found[0].value);
          return fmt::format("{} {}", found[0].value, found[0].impossible);
        } catch (const std::runtime_error& error) {
          return std::string(error.what());
        }
      };
      const ModelDescription set = with(model.description(), settings, model.description().run);
      INFO("net " << seed << "\n" << text_of(settings) << toml);
      CHECK(outcome([&] { return model.likelihood(settings); }) ==
            outcome([&] { return std::make_unique<Likelihood>(set); }));
    }
    CHECK(model.compilations() == 1);
  }
  CHECK(finite > 2 * seeds(24).size());
}

TEST_CASE("values that change who reads what, or which tokens are anonymous, change the plan", "[parametric]") {
  const std::string infect = GENERATE("rate = 'beta'", "per = 'I[i]', delay = 'gamma(shape=beta, scale=1)'");
  const ParametricModel model(described(R"toml(sets.node = "0..29"
      parameters = { beta = 1.5, each = 1, cautious = 0, step = 1, near = 0, lasting = 1 }
      run = { until = 3, every = 1 }
      observables.load = "sum(near * (i < 9 * near) * I[i] for i in node)"
      [places]
      I = { for = "i in node", initial = "i < 3" }
      S = { for = "i in node", initial = "ceil(each) * (i >= 3)" }
      R = { for = "i in node" }
      [transitions]
      heal = { for = "i in node", reaction = "I[i] -> R[i]", rate = 1, guard = "load < 4" }
      wane = { for = "i in node", reaction = "R[i] ->", hazard = "if(lasting, 1, R[mod(i + ceil(step), 30)]) * R[i]" }
      infect = { for = "i in node, j in node", where = "abs(i - j) < 4", reaction = "I[i] + S[j] -> I[i] + I[j]", )toml" +
                                        infect + ", guard = 'cautious * R[mod(j + ceil(step), 30)] == 0' }"));
  std::mt19937_64 dice(1);
  Settings settings{{"beta", 1.5}, {"each", 1}, {"cautious", 0}, {"step", 1}, {"near", 0}, {"lasting", 1}};
  for (int call = 0; call < 120; ++call) {
    Setting& changed = settings[dice() % settings.size()];
    changed.value = std::vector<std::string>{"0", "1", "2"}[dice() % 3];
    check_as_fresh(model, settings, keys_of(model, "auto", 3));
  }
  CHECK(model.compilations() == 1);
}

TEST_CASE("only what shapes a model compiles it again", "[parametric]") {
  const ParametricModel model(described(R"toml(sets.site = "1..n"
      parameters = { n = "2 * half", half = 2, burst = 2, reach = 1, crews = 1, k = 0.5, start = 5 }
      run = { until = 2 }
      places.X = { for = "i in site", initial = "start" }
      [transitions]
      grow = { for = "i in site", reaction = "X[i] -> burst X[i]", rate = "k / 4" }
      move = { for = "i in site, j in site", where = "j == i + reach", reaction = "X[i] -> X[j]", rate = "k" }
      serve = { reaction = "X[1] ->", delay = "erlang(shape=2, mean=k)", servers = "crews" })toml"));
  const auto compilations = [&](const Settings& settings, const std::string& method = "auto") {
    check_as_fresh(model, {}, keys_of(model, method, 2));
    const std::size_t before = model.compilations();
    check_as_fresh(model, settings, keys_of(model, method, 3));
    return model.compilations() - before;
  };
  for (const std::string method : {"auto", "rssa", "tau", "langevin", "ode"})
    CHECK(compilations({{"k", "1 / start"}, {"crews", 3}, {"start", 40}}, method) == 0);
  for (const std::string name : {"n", "half", "burst", "reach"}) CHECK(compilations({{name, 3}}) == 1);
  CHECK(compilations({{"n", 2.5}}) == 1);
  CHECK(compilations({{"crews", 2.5}}) == 0);
  CHECK(compilations({{"k", "1 +"}}) == 0);
  CHECK(compilations({{"k", "k"}}) == 0);
  CHECK(compilations({{"kk", 1}}) == 0);
  CHECK(compilations({{"k", HUGE_VAL}}) == 0);
}

TEST_CASE("threads share a parametric model, and its results outlive later calls and itself", "[parametric]") {
  const ModelDescription description = described(net("A = 50", "go = { reaction = 'A ->', rate = 'k' }",
                                                     "parameters.k = 1\nrun = { until = 1, method = 'rssa' }"));
  auto model = std::make_unique<const ParametricModel>(description);
  const auto agrees = [&](const std::shared_ptr<const CompiledModel>& reused, double k) {
    return same_paths(run(reused, {}), run(compile(with(description, {{"k", k}}, description.run)), {}));
  };
  const auto held = model->compile({{"k", 0.25}});
  const auto work = [&](double first) {
    bool same = true;
    for (double k = first; k < first + 1; k += 0.01) same &= agrees(model->compile({{"k", k}}), k);
    return same;
  };
  std::future<bool> other = std::async(std::launch::async, work, 1);
  CHECK(work(2));
  CHECK(other.get());
  CHECK(model->compilations() <= 3);
  model.reset();
  CHECK(agrees(held, 0.25));
}
