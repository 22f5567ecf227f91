// Random epidemics on small contact networks, which take the sparse driver's short cuts, against first-reaction, which
// takes none.
#include <fmt/format.h>

#include <random>

#include "catch.hpp"
#include "comparison.hpp"

using namespace model_runs;

namespace {

class RandomEpidemic {
 public:
  explicit RandomEpidemic(std::uint64_t seed) : dice_(seed), markov_edges_(seed % 2 == 0), markov_(seed % 4 < 2) {}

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
      text += each("recover", any({"I[i] -> R[i]", "I[i] -> R[i]", "I[i] -> S[i]"}),
                   markov_ ? "rate = 'z + i / 50'" : period());
    if (chance(0.3)) text += each("die", "I[i] ->", markov_ ? "rate = 0.2" : "delay = 'weibull(shape=2, scale=2 * z)'");
    if (chance(0.4)) text += each("vaccinate", "S[i] -> R[i]", any({"rate = 0.3", "at = 1\nwhere = 'i > 15'"}));
    return text;
  }

 private:
  bool chance(double p) { return static_cast<double>(dice_() % 1000) < 1000 * p; }
  std::string any(const std::vector<std::string>& choices) { return choices[dice_() % choices.size()]; }

  std::string period() {
    return any({"delay = 'lognormal(mu=-0.3, sigma=0.5)'", "delay = 'fixed(0.5)'", "delay = 'empirical([0.5, 1])'",
                "delay = 'gamma(shape=2, scale=0.3 * z)'"});
  }

  static std::string each(const std::string& name, const std::string& reaction, const std::string& keys) {
    return fmt::format("[transitions.{}]\nfor = 'i in node'\nreaction = '{}'\n{}\n", name, reaction, keys);
  }

  std::string contact(const std::string& name, const std::string& where) {
    std::string keys = any({"rate = '0.4 * z'", "rate = '2 / (1 + j)'", "rate = 20", "rate = 0.6\nguard = 'ill < 9'"});
    if (!markov_edges_) {
      keys = any({"delay = 'gamma(shape=2, scale=0.6 * z)'", "delay = 'weibull(shape=3, scale=z + j / 20)'",
                  "delay = 'uniform(low=0.1, high=0.9)'", "delay = 'empirical([0.5, 1, 4])'",
                  "delay = 'exponential(mean=z)'\nhazard_ratio = '1 / (1 + mod(j, 3))'"});
      keys += any({"\n", "\nmemory = 'continue'\n", "\nmemory = 'resume'\n"}) + "per = 'I[i]'";
    }
    return fmt::format(
        "[transitions.{}]\nfor = 'i in node, j in node'\nwhere = 'i != j and ({})'\nreaction = 'I[i] + S[j] -> I[i] + "
        "{}'\n{}\n",
        name, where, any({"I[j]", "I[j]", "E[j]", "E[mod(j, 3)]", "I[mod(j, 3)]"}), keys);
  }

  std::mt19937_64 dice_;
  bool markov_edges_, markov_;
};

}  // namespace

TEST_CASE("epidemics on networks agree with first-reaction", "[nets]") {
  for (const std::uint64_t seed : seeds(20)) {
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
  for (const std::uint64_t seed : seeds(20)) {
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
  for (const std::uint64_t seed : seeds(20)) {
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

TEST_CASE("in a large network each firing changes its own nodes") {
  const std::string recovery = GENERATE("R", "S");
  const std::string edges = GENERATE("rate = 0.5", "delay = 'weibull(shape=2, scale=1)', per = 'I[i]'");
  const std::string toml = fmt::format(R"toml(sets.node = "0..2999"
      sets.step = "1..2"
      run = {{ until = 2, every = 1 }}
      observables.ill = "sum(I)"
      [places]
      I = {{ for = "i in node", initial = "mod(i, 100) == 0" }}
      S = {{ for = "i in node", initial = "1 - I[i]" }}
      R = {{ for = "i in node" }}
      [transitions]
      recover = {{ for = "i in node", reaction = "I[i] -> {}[i]", rate = 1 }}
      infect = {{ for = "i in node, k in step", reaction = "I[i] + S[mod(7 * i + k, 3000)] -> I[i] + I[mod(7 * i + k, 3000)]", {} }})toml",
                                       recovery, edges);
  const Paths paths = run(toml, "auto", {100});
  const std::vector<double>&s = paths.paths[paths.variable("S")], &i = paths.paths[paths.variable("I")],
        &r = paths.paths[paths.variable("R")];
  std::size_t strays = 0;
  for (std::size_t k = 0; k < s.size(); ++k) strays += s[k] + i[k] + r[k] != 1 || s[k] < 0 || i[k] < 0;
  CHECK(strays == 0);
  CHECK(same_mean(paths.last("ill"), run(toml, "next-reaction", {100, 2}).last("ill")) > 1e-4);
}

TEST_CASE("of two contacts that tie for one target, one fires") {
  const Paths paths = run(R"toml(sets.node = "0..2"
      places = { I = { for = "i in node", initial = "i < 2" }, S = { for = "i in node", initial = "i == 2" } }
      run.until = 3
      [transitions.infect]
      for = "i in node, j in node"
      where = "i != j"
      reaction = "I[i] + S[j] -> I[i] + I[j]"
      per = "I[i]"
      delay = "fixed(1)")toml",
                          GENERATE(from_range(drivers)));
  CHECK(paths.events[0] == 1);
  CHECK(paths.last("I", 2)[0] == 1);
}

TEST_CASE("an edge's invalid numbers fail a replicate only if the edge outlasts the immediates") {
  const std::string driver = GENERATE(from_range(drivers));
  for (const std::string timing : {"rate = 'k'", "per = 'I[i]', delay = 'exponential(rate=k)'"}) {
    const auto status = [&](int shielded) {
      return run(fmt::format(R"toml(sets.node = "0..2"
          parameters.k.draw = "uniform(low=-2, high=-1)"
          places = {{ I = {{ for = "i in node", initial = "i == 0" }}, S = {{ for = "i in node", initial = "i > 0" }} }}
          run.until = 3
          [transitions]
          shield = {{ for = "i in node", reaction = "S[i] ->", immediate = true, guard = "i <= {}" }}
          infect = {{ for = "i in node, j in node", reaction = "I[i] + S[j] -> I[i] + I[j]", {} }})toml",
                             shielded, timing),
                 driver)
          .status[0];
    };
    INFO(timing << " under " << driver);
    CHECK(status(2) == Status::reached_until);
    CHECK(failed(status(1)));
  }
}

TEST_CASE("a contact whose target has gone does not fire in the place of an earlier token's") {
  // I[1] comes and goes at time 0. I[2] then gets its clock, for the same time, and loses its target at 0.5.
  const Paths paths = run(R"toml(sets.node = "1..2"
      places = { I = { for = "i in node", initial = "i == 1" }, S = { for = "i in node", initial = 1 }, Hit = 0 }
      run.until = 2
      [transitions]
      infect = { for = "i in node", reaction = "I[i] + S[i] -> I[i] + Hit", per = "I[i]", delay = "fixed(1)" }
      move = { reaction = "I[1] -> I[2]", at = 0 }
      shield = { reaction = "S[2] ->", at = 0.5 })toml",
                          "next-reaction");
  CHECK(paths.last("Hit")[0] == 0);
}
