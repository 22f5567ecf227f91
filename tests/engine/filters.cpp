// Particle filters against likelihoods that are known.
#include <clockrace/systems/observations/resampling.hpp>

#include <boost/math/distributions.hpp>

#include <random>

#include "data_models.hpp"
#include "examples.hpp"

using namespace model_runs;
namespace math = boost::math;

namespace {

const std::string counts = "time,seen\n0.5,5\n1.25,2\n2,NA\n2.5,4\n4,1\n";

std::string sis(const std::string& rest = "") {
  return net("S = 8, I = 4",
             "infect = { reaction = 'S + I -> 2 I', rate = 0.15 }\nrecover = { reaction = 'I -> S', rate = 1 }",
             "observations.seen = 'binomial(n=I, p=0.7)'\n" + rest);
}

double binomial_mass(double n, double p, double k) { return k < 0 || k > n ? 0 : pdf(math::binomial(n, p), k); }

// The forward algorithm on the numbers infected, in steps. chance(from, to, start) is that of one step.
template <class Chance>
double forward(double step, Chance chance) {
  Values weights(13);
  weights[4] = 1;
  int steps = 0;
  for (const auto& [time, seen] : {std::pair(0.5, 5.0), {1.25, 2}, {2, NAN}, {2.5, 4}, {4, 1}}) {
    for (; steps * step < time; ++steps) {
      Values next(13);
      for (int from = 0; from <= 12; ++from)
        for (int to = 0; to <= 12 && weights[from] > 0; ++to)
          next[to] += weights[from] * chance(from, to, steps * step);
      weights = next;
    }
    for (int ill = 0; ill <= 12 && !std::isnan(seen); ++ill) weights[ill] *= binomial_mass(ill, 0.7, seen);
  }
  return std::log(std::accumulate(weights.begin(), weights.end(), 0.0));
}

// By Euler's steps on the master equation, to about 0.001.
double exact_sis() {
  constexpr double step = 1.0 / 4096;
  static const double value = forward(step, [](int from, int to, double) {
    const double up = step * 0.15 * from * (12 - from), down = step * from;
    return to == from + 1 ? up : to == from - 1 ? down : to == from ? 1 - up - down : 0;
  });
  return value;
}

bool agrees(const LikelihoodEstimate& estimate, double exact) {
  UNSCOPED_INFO(estimate.log_likelihood << " +- " << estimate.se << " against " << exact);
  return estimate.se < 0.05 && std::abs(estimate.log_likelihood - exact) < 5 * estimate.se;
}

}  // namespace

TEST_CASE("a filter gives the forward algorithm's likelihood", "[filters]") {
  const std::string driver = GENERATE_COPY(from_range(drivers), "exact-leap", "sparse-exact-leap", "tau");
  INFO(driver);
  const LikelihoodEstimate estimate = filtered(on_driver(with_data(sis(), counts), driver), 40000);
  CHECK(agrees(estimate, exact_sis()));
  CHECK_FALSE(agrees(estimate, exact_sis() + 0.15));
}

TEST_CASE("so does a filter of binomial steps", "[filters]") {
  const double exact = forward(0.25, [](int from, int to, double) {
    double chance = 0;
    for (int out = 0; out <= from; ++out)
      chance += binomial_mass(from, -std::expm1(-0.25), out) *
                binomial_mass(12 - from, -std::expm1(-0.25 * 0.15 * from), to - from + out);
    return chance;
  });
  CHECK(agrees(filtered(with_data(sis("run = { method = 'binomial', dt = 0.25 }"), counts), 100000), exact));
}

TEST_CASE("the estimate is unbiased with few particles, and its error is honest", "[filters]") {
  const DataModel model(with_data(sis(), counts));
  const double exact = exact_sis();
  Values ratios;
  double covered = 0;
  for (std::uint64_t seed = 0; seed < 4000; ++seed)
    ratios.push_back(std::exp(model.log_likelihood({seed, 4, 1})[0].log_likelihood - exact));
  CHECK(has_mean(ratios, 1));
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const LikelihoodEstimate estimate = model.log_likelihood({seed, 1600})[0];
    covered += std::abs(estimate.log_likelihood - exact) < 2.13 * estimate.se;  // Student's t, for 16 filters
  }
  CHECK(covered / 400 == Approx(0.955).margin(0.035));
  CHECK(model.log_likelihood({1})[0].se == Approx(0.045).margin(0.025));
}

TEST_CASE("particles carry their clocks' ages", "[filters]") {
  const auto [delay, is_weibull] =
      GENERATE(std::pair("weibull(shape=3, scale=2)", true), std::pair("gamma(shape=3, scale=0.6)", false));
  const auto survival = [is_weibull = is_weibull](double time) {
    return is_weibull ? std::exp(-std::pow(time / 2, 3)) : math::gamma_q(3, time / 0.6);
  };
  const double exact = forward(0.25, [&](int from, int to, double start) {
    return binomial_mass(start == 0 ? 12 : from, survival(start + 0.25) / survival(start), to);
  });
  const std::string toml = net("I = 12", fmt::format("fail = {{ reaction = 'I ->', delay = '{}' }}", delay),
                               "observations.seen = 'binomial(n=I, p=0.7)'");
  const LikelihoodEstimate estimate =
      filtered(on_driver(with_data(toml, counts), GENERATE("auto", "next-reaction")), 100000);
  CHECK(std::abs(estimate.log_likelihood - exact) < 5 * estimate.se);
  CHECK(estimate.se < 0.2);
}

TEST_CASE("threads and short cuts change no estimate", "[filters][shortcuts]") {
  const std::string run = GENERATE("", "run = { method = 'binomial', dt = 0.3, until = 4, every = 0.7 }");
  const std::string more = GENERATE("", "shock = { at = 1.7, do = ['S += 2'] }",
                                    "noise = { reaction = 'S -> S', rate = 1, do = ['S += bernoulli(0.1)'] }");
  const ModelDescription model =
      with_data(sis(run + "\nobservations.new = 'poisson(mean=change(count(infect)) + 0.1)'") + more,
                "time,seen,new\n0.5,5,1\n1.25,2,\n2,NA,3\n2.5,4,2\n4,1,5\n");
  const double usual =
      DataModel(model).log_likelihood({.seed = 3, .particles = 3001, .filters = 2, .threads = 1})[0].log_likelihood;
  CHECK(DataModel(model).log_likelihood({.seed = 3, .particles = 3001, .filters = 2, .threads = 3})[0].log_likelihood ==
        usual);
  for (const Shortcut shortcut : {Shortcut::cohorts, Shortcut::density_cache}) {
    ModelDescription plain = model;
    plain.shortcuts.switch_off(shortcut);
    CHECK(DataModel(plain).log_likelihood({.seed = 3, .particles = 3001, .filters = 2})[0].log_likelihood == usual);
  }
}

TEST_CASE("an observation has its law's density", "[filters]") {
  const math::normal normal(4, 2);
  const auto [law, density] = GENERATE_COPY(table<std::string, double>({
      {"poisson(mean=X)", pdf(math::poisson(4), 3)},
      {"binomial(n=X, p=0.3)", pdf(math::binomial(4, 0.3), 3)},
      {"negative_binomial(mean=X, size=2.5)", pdf(math::negative_binomial(2.5, 2.5 / 6.5), 3)},
      {"normal(mean=X, sd=2)", pdf(normal, 3)},
      {"lognormal(mu=log(X), sigma=0.5)", pdf(math::lognormal(std::log(4), 0.5), 3)},
      {"gamma(shape=3, mean=X)", pdf(math::gamma_distribution<>(3, 4.0 / 3), 3)},
      {"round(normal(mean=X, sd=2))", cdf(normal, 3.5) - cdf(normal, 2.5)},
      {"max(3, round(normal(mean=X, sd=2)))", cdf(normal, 3.5)},
      {"max(3, normal(mean=X, sd=2))", cdf(normal, 3)},
  }));
  INFO(law);
  const LikelihoodEstimate estimate = filtered(with_data(
      net("X = 3", "add = { reaction = '-> X', at = 0.5 }", "observations.y = '" + law + "'"), "time,y\n1,3\n"));
  CHECK(estimate.log_likelihood == Approx(std::log(density)).epsilon(1e-10));
  CHECK(estimate.particles == 1);
  CHECK(estimate.se == 0);
}

TEST_CASE("a path that has stopped is still observed", "[filters]") {
  const std::string toml = net("X = 0", "come = { reaction = '-> X', rate = 1 }",
                               "run.stop = 'X >= 1'\nobservations.y = 'binomial(n=X, p=0.5)'");
  const double by_one = -std::expm1(-1), by_two = -std::expm1(-2);
  CHECK(agrees(filtered(on_driver(with_data(toml, "time,y\n1,0\n2,1\n3,1\n"), any_driver()), 40000),
               std::log((by_one / 2 + by_two - by_one) / 4)));
}

TEST_CASE("a choice among immediates is random, though nothing has a law", "[filters]") {
  const std::string toml = net("Coin = 0, Heads = 0", R"toml(toss = { reaction = "-> Coin", at = 0.5 }
      heads = { reaction = "Coin -> Heads", immediate = true }
      tails = { reaction = "Coin ->", immediate = true, weight = 3 })toml",
                               "observations.y = 'binomial(n=Heads, p=1)'");
  CHECK(filtered(with_data(toml, "time,y\n1,1\n")).log_likelihood == Approx(std::log(0.25)).margin(0.2));
}

TEST_CASE("what no particle fits is named, and a failure is an error", "[filters]") {
  const LikelihoodEstimate estimate = filtered(with_data(sis(), "time,seen\n1,3\n2.5,13\n3,1\n"), 1000);
  CHECK(estimate.log_likelihood == -INFINITY);
  CHECK(estimate.impossible == "no particle fits 'seen' = 13 at time 2.5 (d.csv:3)");
  const DataModel failing(with_data(sis("run.max_events = 30"), counts));
  CHECK_THROWS_WITH(failing.log_likelihood({1, 1000}), Catch::Contains("max_events"));
  CHECK(failing.log_likelihood({.seed = 1, .particles = 1000, .keep_going = true})[0].failures > 0);
}

TEST_CASE("systematic resampling gives each particle its share, to within one", "[filters]") {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform;
  for (int trial = 0; trial < 200; ++trial) {
    Values log_weights(1 + random() % 50);
    for (double& log_weight : log_weights) log_weight = random() % 4 == 0 ? -INFINITY : 1000 + 8 * uniform(random);
    log_weights[random() % log_weights.size()] = 1003;
    std::vector<std::uint32_t> parents(1 + random() % 90);
    Resampler resampler;
    const double log_total = resampler.weigh(log_weights) + std::log(log_weights.size());
    resampler.choose(uniform(random), parents);
    for (std::uint32_t k = 0; k < log_weights.size(); ++k)
      REQUIRE(std::abs(std::ranges::count(parents, k) - parents.size() * std::exp(log_weights[k] - log_total)) < 1);
  }
}
