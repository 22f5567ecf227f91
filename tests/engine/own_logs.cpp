// The likelihood of a model's own event log.
#include <clockrace/runtime/likelihood.hpp>

#include <cmath>

#include "comparison.hpp"
#include "examples.hpp"
#include "random_nets.hpp"

using namespace model_runs;

namespace {

// Returns how many of the logs could be followed.
std::size_t check_possible(const std::string& toml, const std::string& driver, const Trial& trial) {
  const Likelihood likelihood(described(toml));
  Paths paths = run(toml, driver, trial);
  std::size_t followed = 0;
  for (std::size_t path = 0; path < paths.count; ++path) {
    if (failed(paths.status[path])) continue;
    try {
      const LogLikelihood result = likelihood.of({&paths.logs[path], 1})[0];
      INFO("path " << path << " under " << driver << ": " << result.impossible << "\n" << toml);
      REQUIRE(std::isfinite(result.value));
      ++followed;
    } catch (const InputError& refusal) {
      REQUIRE_THAT(refusal.what(), ContainsSubstring("too many such ways"));
    }
  }
  return followed;
}

}  // namespace

TEST_CASE("on random nets a model's own log is possible under it", "[nets][own_log]") {
  std::size_t nets = 0, followed = 0;
  constexpr std::size_t replicates = 10;
  for (const std::uint64_t seed : seeds(48)) {
    const std::string toml = RandomNet(seed, RandomNet::Draws::none).toml();
    try {
      const Likelihood likelihood(described(toml));
    } catch (const InputError& refusal) {
      CHECK_THAT(refusal.what(), ContainsSubstring("at random") || ContainsSubstring("repeats a duration"));
      continue;
    }
    ++nets;
    for (const std::string& driver : {drivers[0], drivers[1 + seed / 2 % (drivers.size() - 1)]})
      followed += check_possible(toml, driver, {replicates, seed, true});
  }
  CHECK(nets >= seeds(48).size() / 2);
  CHECK(followed >= nets * replicates * 3 / 2);
}

TEST_CASE("so is one whose ages are lost in the rounding of its times", "[own_log]") {
  const std::string driver = any_driver();
  for (const std::string keys :
       {"delay = 'fixed(1)', speed = 1e6", "delay = 'fixed(1)', speed = '1e9 / A'",
        "delay = 'uniform(low=1, high=2)', speed = 1e18", "delay = 'gamma(shape=0.03, scale=1)'",
        "delay = 'gamma(shape=2, scale=1e-14)'", "delay = 'fixed(1e-14)'"}) {
    const std::string toml =
        net("A = 0", "add = { reaction = '-> 2 A', rate = 0.001 }\ngo = { reaction = 'A ->', " + keys + " }",
            "run.times = [5000]");
    CHECK(check_possible(toml, driver, {20, 1, true}) == 20);
  }
}

TEST_CASE("a likelihood adds up the tokens that a firing may have taken", "[own_log]") {
  // Prey 0 and 1 come at time 0, prey 2 at 1, and prey 3 at 1.5. One is eaten at 2, and one dies at 3.
  const Likelihood likelihood(described(net("Prey = 2, Hunter = 1", R"toml(
      come = { reaction = "-> Prey", at = [1, 1.5] }
      die = { reaction = "Prey ->", delay = "weibull(shape=2, scale=1)" }
      eat = { reaction = "Hunter + Prey ->", per = "Hunter", delay = "fixed(2)" })toml")));
  EventLog log;
  log.add(2, 2, 0, 0);
  log.add(3, 1, 0, 3);
  const auto survives = [](double age) { return std::exp(-age * age); };
  const double first = survives(2) * survives(4) * survives(3), third = survives(4) * survives(4) * survives(1);
  const double expected = std::log((2 * first + third) / 4 * 2 * 1.5 * survives(1.5));
  CHECK(std::abs(likelihood.of({&log, 1})[0].value - expected) < 1e-12);
}

TEST_CASE("a token that `waited` reads is followed, and named among those present", "[own_log]") {
  const Likelihood likelihood(described(net("B = 2", "serve = { reaction = 'B ->', rate = 'w', do = ['w += waited'] }",
                                            "parameters.w = 1\nrun.until = 2")));
  EventLog log;
  log.add(0.5, 0, 0, 1);
  CHECK(std::abs(likelihood.of({&log, 1})[0].value - (-2 * 0.5 - 1.5 * 1.5)) < 1e-12);
}

TEST_CASE("a token that stays does not meet again the atom at which it fired", "[own_log]") {
  const Likelihood likelihood(described(net(
      "I = 1, N = 0", "shed = { reaction = 'I -> I + N', delay = 'empirical([1, 2, 3, 9])', memory = 'continue' }")));
  EventLog log;
  log.add(1, 0, 0, 0);
  log.add(3, 0, 0, 0);
  CHECK(std::abs(likelihood.of({&log, 1})[0].value - std::log(1.0 / 4 * 2 / 3 * 1 / 2)) < 1e-12);
}
