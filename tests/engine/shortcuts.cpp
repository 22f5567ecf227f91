// Each short cut against its absence.
#include "catch.hpp"
#include "comparison.hpp"
#include "random_nets.hpp"

using namespace model_runs;

namespace {

ModelDescription without(Shortcut shortcut, ModelDescription model) {
  model.shortcuts.switch_off(shortcut);
  return model;
}

// A ring of individuals. With 40,000 of them it is large enough to be undone and prefetched.
ModelDescription ring(int size, const std::string& infect) {
  return described(fmt::format(R"toml(sets = {{ node = "0..{0}", steps = "1..3" }}
      observables = {{ ill = "sum(I)", well = "sum(S)" }}
      run = {{ until = 3, every = 1, record = ["ill", "well"] }}
      [places]
      I = {{ for = "i in node", initial = "i < 3" }}
      S = {{ for = "i in node", initial = "i >= 3" }}
      [transitions]
      recover = {{ for = "i in node", reaction = "I[i] ->", delay = "gamma(shape=5, scale=0.3)" }}
      [transitions.infect]
      for = "i in node, step in steps"
      reaction = "I[i] + S[mod(i + step, {0} + 1)] -> I[i] + I[mod(i + step, {0} + 1)]"
      {1})toml",
                               size - 1, infect));
}

}  // namespace

TEST_CASE("these short cuts change no path", "[nets][shortcuts]") {
  const Shortcut shortcut = GENERATE(Shortcut::batched_samples, Shortcut::forecast, Shortcut::marking_cache,
                                     Shortcut::effects, Shortcut::streaks);
  const bool on_lanes = shortcut != Shortcut::effects && shortcut != Shortcut::streaks;
  for (const std::uint64_t seed : seeds(24)) {
    const std::string toml = RandomNet(seed).toml(), driver = on_lanes ? "auto" : "rssa";
    INFO("net " << seed << " without " << shortcut_names[static_cast<int>(shortcut)] << "\n" << toml);
    const Trial one_by_one{20, 3, false, 1};
    CHECK(same_paths(run(toml, driver, one_by_one), run(without(shortcut, described(toml)), driver, one_by_one)));
  }
}

TEST_CASE("undoing and prefetching change no path", "[shortcuts]") {
  const ModelDescription model = ring(40000, "per = 'I[i]'\ndelay = 'weibull(shape=2, scale=0.3)'");
  const Paths with = run(model, "auto", {20});
  for (const Shortcut shortcut : {Shortcut::undoing, Shortcut::prefetching})
    CHECK(same_paths(with, run(without(shortcut, model), "auto", {20})));
}

TEST_CASE("age tables change a score only by rounding", "[shortcuts]") {
  const ModelDescription model = described(R"toml(places.Up = 300
      parameters.life = 2
      run = { until = 50, score = ["life"] }
      transitions.renew = { reaction = "Up -> Up", delay = "gamma(shape=2.5, mean=life)" })toml");
  const Paths with = run(model, "rssa", {3}), exact = run(without(Shortcut::age_tables, model), "rssa", {3});
  for (std::size_t path = 0; path < 3; ++path)
    CHECK(with.extras[0][path] == Approx(exact.extras[0][path]).margin(1e-6));
}

TEST_CASE("these short cuts keep the law of a path", "[shortcuts]") {
  const ModelDescription clocks = ring(30, "per = 'I[i]'\ndelay = 'weibull(shape=2, scale=1.5)'");
  const ModelDescription shared = described(R"toml(places = { Q = 4, Done = 0 }
      run = { until = 3, every = 1 }
      [transitions]
      come = { reaction = "-> Q", rate = 2 }
      serve = { reaction = "Q -> Done", delay = "gamma(shape=3, scale=0.15)", speed = "1 / Q" }
      leave = { reaction = "Q ->", delay = "weibull(shape=3, scale=4)", hazard_ratio = "Q" })toml");
  const ModelDescription crowded = described(R"toml(places = { Q = 6, Done = 0, Open = 1, Shut = 0 }
      run = { until = 3, every = 1 }
      [transitions]
      come = { reaction = "-> Q", rate = 6 }
      shut = { reaction = "Open -> Shut", rate = 1 }
      open = { reaction = "Shut -> Open", rate = 3 }
      leave = { reaction = "Q ->", delay = "gompertz(shape=1 + Shut, rate=Q / 20)", age = 0.5 }
      [transitions.serve]
      reaction = "Q -> Done"
      delay = "weibull(shape=3, scale=0.5 + Q / 10)"
      hazard_ratio = "1 + Done / 5"
      guard = "Open"
      memory = "resume")toml");
  const ModelDescription mixing = described(R"toml(sets.age = "1..9"
      places = { S = { for = "a in age", initial = 20 }, I = { for = "a in age", initial = 1 } }
      observables = { ill = "sum(I)", force = { for = "a in age", value = "sum(I[b] / (1 + abs(a - b)) for b in age)" } }
      run = { until = 3, every = 1, record = ["ill"] }
      transitions.infect = { for = "a in age", reaction = "S[a] -> I[a]", rate = "0.01 * force[a]" })toml");
  const std::pair<Shortcut, ModelDescription> cases[]{
      {Shortcut::plain_clocks, clocks},    {Shortcut::anonymous_tokens, clocks},
      {Shortcut::contacts, clocks},        {Shortcut::rates_as_clocks, ring(30, "rate = 0.6")},
      {Shortcut::virtual_time, shared},    {Shortcut::ratio_brackets, shared},
      {Shortcut::ratio_brackets, crowded}, {Shortcut::candidate_batches, mixing},
      {Shortcut::weighted_sums, mixing}};
  for (const auto& [shortcut, model] : cases) {
    INFO(shortcut_names[static_cast<int>(shortcut)]);
    const Paths with = run(model, "rssa", {2000, 1});
    CHECK(least_p_value(with, run(without(shortcut, model), "rssa", {2000, 2})) > 1e-5);
  }
}
