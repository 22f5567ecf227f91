// Random epidemics on small contact networks, which take the sparse driver's short cuts, against first-reaction, which
// takes none.
#include <fmt/format.h>

#include <random>

#include "catch.hpp"
#include "engine_comparison.hpp"

using namespace model_runs;

namespace {

class RandomEpidemic {
 public:
  explicit RandomEpidemic(std::uint64_t seed) : dice_(seed), markov_(seed % 3 == 0) {}

  std::string toml() {
    const std::string start = any({"I = { for = 'i in node', initial = 'i < 2' }\n",
                                   "I = { for = 'i in node', initial = '3 * (i == 0) + 2 * (i == 5)' }\n",
                                   "I = { for = 'i in node', initial = 'binomial(n=1, p=0.2)' }\n"});
    const std::string target = any({"1 - min(I[i], 1)", "i > 0 and mod(i, 4) != 3", "binomial(n=1, p=0.8)"});
    std::string text = fmt::format(R"toml(sets.node = "0..23"
parameters.z = 1
observables = {{ ill = "sum(I)", left = "sum(S)", done = "sum(R)", hub = "I[0] + 2 * S[1]" }}
run = {{ until = 3, every = 1, record = ["ill", "left", "done", "hub"] }}
[places]
{}S = {{ for = "i in node", initial = "{}" }}
E = {{ for = "i in node" }}
R = {{ for = "i in node" }}
)toml",
                                   start, target);
    text += contact("near", "abs(i - j) < 3");
    if (chance(0.6)) text += contact("far", "mod(i * j, 7) == 1 or i == 0");
    text += each("onset", "E[i] -> I[i]", markov_ ? "rate = 3" : period());
    if (chance(0.8))
      text += each("recover", markov_ ? any({"I[i] -> R[i]", "I[i] -> S[i]"}) : "I[i] -> R[i]",
                   markov_ ? "rate = 1" : period());
    if (chance(0.3)) text += each("die", "I[i] ->", markov_ ? "rate = 0.2" : "delay = 'weibull(shape=2, scale=2 * z)'");
    if (chance(0.4)) text += each("vaccinate", "S[i] -> R[i]", any({"rate = 0.3", "at = 1\nwhere = 'i > 15'"}));
    return text;
  }

 private:
  bool chance(double p) { return static_cast<double>(dice_() % 1000) < 1000 * p; }
  std::string any(const std::vector<std::string>& choices) { return choices[dice_() % choices.size()]; }

  std::string period() {
    return any({"delay = 'lognormal(mu=-0.3, sigma=0.5)'", "delay = 'fixed(0.5)'", "delay = 'empirical([0.5, 1])'",
                "delay = 'gamma(shape=2, scale=0.3 * z)'\nmemory = 'continue'"});
  }

  static std::string each(const std::string& name, const std::string& reaction, const std::string& keys) {
    return fmt::format("[transitions.{}]\nfor = 'i in node'\nreaction = '{}'\n{}\n", name, reaction, keys);
  }

  std::string contact(const std::string& name, const std::string& where) {
    std::string keys = any({"rate = '0.4 * z'", "rate = '2 / (1 + j)'", "rate = 20", "rate = 0.6\nguard = 'ill < 9'"});
    if (!markov_) {
      keys = any({"delay = 'gamma(shape=2, scale=0.6 * z)'", "delay = 'weibull(shape=3, scale=z + j / 20)'",
                  "delay = 'uniform(low=0.1, high=0.9)'",
                  "delay = 'exponential(mean=z)'\nhazard_ratio = '1 / (1 + mod(j, 3))'"});
      keys += any({"\n", "\nmemory = 'continue'\n", "\nmemory = 'resume'\n"}) + "per = 'I[i]'";
    }
    return fmt::format(
        "[transitions.{}]\nfor = 'i in node, j in node'\nwhere = 'i != j and ({})'\nreaction = 'I[i] + S[j] -> I[i] + "
        "{}'\n{}\n",
        name, where, any({"I[j]", "E[j]", "I[mod(j, 3)]"}), keys);
  }

  std::mt19937_64 dice_;
  bool markov_;
};

}  // namespace

TEST_CASE("epidemics on networks agree with first-reaction", "[nets]") {
  for (const std::uint64_t seed : seeds(15)) {
    const std::string toml = RandomEpidemic(seed).toml();
    INFO("network " << seed << "\n" << toml);
    const Paths paths = run(toml, "rssa", {3000, seed});
    CHECK(paths.failures.empty());
    CHECK(least_p_value(run(toml, "first-reaction", {3000, 1000 + seed}), paths) > 1e-6);
  }
}

TEST_CASE("on networks a path does not depend on the log, the samples, the score or earlier replicates", "[nets]") {
  const auto finer = [](ModelDescription& m) { m.run.every = "0.01"; };
  const auto scored = [](ModelDescription& m) { m.run.score = {"z"}; };
  const auto enlarge = [](ModelDescription& m) {
    m.sets.push_back({.name = "many", .range = "1..20000"});
    m.places.push_back({.name = "Idle", .indices = "n in many"});
  };
  for (const std::uint64_t seed : seeds(15)) {
    const std::string toml = RandomEpidemic(seed).toml();
    INFO("network " << seed << "\n" << toml);
    const ModelDescription model = edited(described(toml), enlarge);
    const Paths paths = run(model, "rssa", {20, 3});
    CHECK(same_paths(paths, run(model, "rssa", {20, 3, true, 1, true})));
    CHECK(same_events(paths, run(edited(model, finer), "rssa", {20, 3})));
    CHECK(same_events(paths, run(edited(model, scored), "rssa", {20, 3})));
  }
}

TEST_CASE("on networks a proposal's weights lead back to the model", "[nets]") {
  for (const std::uint64_t seed : seeds(15)) {
    const std::string toml = RandomEpidemic(seed).toml();
    INFO("network " << seed << "\n" << toml);
    const auto proposed = [](ModelDescription& m) { m.proposal = {{"z", "1.04"}}; };
    const Paths paths = run(edited(described(toml), proposed), "rssa", {2000, seed});
    std::vector<double> weights = paths.extras.back(), left = paths.at("left", 1);
    for (std::size_t k = 0; k < weights.size(); ++k) left[k] *= weights[k] = std::exp(weights[k]);
    if (statistics::variance(weights) > 1e-20) CHECK(statistics::z_test(weights, 1) > 1e-6);
    CHECK(same_mean(left, run(toml, "rssa", {2000, 1000 + seed}).at("left", 1)) > 1e-6);
  }
}

// Each of many independent queues is Poisson at any time, while together they keep batches of candidates alive.
TEST_CASE("candidates that were drawn before a bound changed bias nothing") {
  const Paths paths = run(R"toml(sets.queue = "1..60"
      places.X = { for = "i in queue" }
      observables = { all = "sum(X)", empty = "sum(X[i] == 0 for i in queue)" }
      run = { until = 1.5, every = 0.5, record = ["all", "empty"] }
      [transitions]
      come = { for = "i in queue", reaction = "-> X[i]", rate = 1 }
      go = { for = "i in queue", reaction = "X[i] ->", rate = 4 })toml",
                          "rssa", {20000, 1});
  const double mean = (1 - std::exp(-4 * 1.5)) / 4;
  CHECK(statistics::z_test(paths.last("all"), 60 * mean) > 1e-4);
  CHECK(statistics::z_test(paths.last("empty"), 60 * std::exp(-mean)) > 1e-4);
  CHECK(statistics::z_test(paths.last("all"), 60 * mean * 1.015) < 1e-4);
}
