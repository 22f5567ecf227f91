// Fits against posteriors and maxima that are known.
#include <clockrace/runtime/filter/particle_filter.hpp>
#include <clockrace/runtime/fit/mixing.hpp>
#include <clockrace/runtime/fitted_model.hpp>

#include <boost/math/distributions.hpp>

#include <random>

#include "data_models.hpp"
#include "examples.hpp"

using namespace model_runs;

namespace {

struct Fit {
  // `power` is a planted fault: the likelihood is raised to it.
  Fit(ModelDescription description, std::size_t replicates, const FitOptions& options = {}, std::uint64_t seed = 1,
      double power = 1)
      : data([&] {
          description.run.replicates = std::to_string(replicates);
          return DataModel(description);
        }()),
        model(data, options) {
    const auto run = [&](const std::vector<FilterRequest>& requests) {
      std::vector<FilterResult> results = data.filter().run(requests);
      for (FilterResult& result : results) result.log_likelihood *= power;
      return results;
    };
    model.fit(seed, run, [](const std::string&) {});
    shape_block(block, model.layout(), 0, model.layout().scenarios * replicates, false);
    model.make_worker()->run({.seed = seed, .keep_going = true}, block);
    INFO((block.failures.empty() ? "" : block.failures[0].message));
    REQUIRE(block.failures.empty());
  }

  const FitSummary& summary() const { return model.summaries()[0]; }

  // Of a variable with one element.
  Values at(const std::string& name, std::size_t sample, std::size_t scenario = 0) const {
    const ResultLayout& layout = model.layout();
    const Values& all = block.paths[std::ranges::find(layout.paths, name, &Variable::name) - layout.paths.begin()];
    Values values;
    for (std::size_t k = 0; k < layout.replicates; ++k)
      values.push_back(all[(scenario * layout.replicates + k) * layout.times.size() + sample]);
    return values;
  }

  DataModel data;
  FittedModel model;
  ResultBlock block;
};

Values every(std::size_t stride, const Values& values) {
  Values some;
  for (std::size_t k = 0; k < values.size(); k += stride) some.push_back(values[k]);
  return some;
}

const std::string reports = "time,y\n1,3\n2,6\n3,\n4,2\n";

std::string arrivals(const std::string& prior) {
  return net("X = 0", "come = { reaction = '-> X', rate = 'lam' }",
             "parameters.lam.draw = '" + prior +
                 "'\nobservations.y = 'binomial(n=change(X), p=0.5)'\nrun = { until = 6, every = 1 }");
}

// With no noise, and normal errors: a regression on time.
const std::string line = R"toml(
    parameters = { a.draw = "normal(mean=0, sd=10)", b.draw = "normal(mean=0, sd=10)", idle.draw = "uniform(low=2, high=3)" }
    places.X = 0
    transitions.tick = { reaction = "-> X", at = 1 }
    observations.y = "normal(mean=a + b * t, sd=0.01)")toml";
const std::string readings = "time,y\n100,5.01\n101,5.52\n102,5.99\n";

}  // namespace

TEST_CASE("a conjugate posterior, its paths and its forecast", "[fits]") {
  const std::string driver = GENERATE("auto", "next-reaction");
  const Fit fit(on_driver(with_data(arrivals("gamma(shape=2, rate=0.2)"), reports), driver), 6000);
  const boost::math::gamma_distribution<> posterior(13, 1 / 1.7);
  CHECK(fit.summary().shortfall.empty());
  CHECK(fit.summary().effective_size >= 1500);
  CHECK(statistics::ks(every(5, fit.block.extras[0]), [&](double x) { return cdf(posterior, x); }) > 1e-4);
  CHECK(has_mean(every(5, fit.at("X", 2)), 9 + mean(posterior)));
  CHECK(has_mean(every(5, fit.at("X", 6)), 11 + 4.5 * mean(posterior)));
  CHECK(std::ranges::min(fit.at("X", 2)) >= 9);
}

TEST_CASE("a discrete posterior", "[fits]") {
  const Fit fit(with_data(R"toml(parameters.n.draw = "poisson(mean=6)"
      places.X = "n"
      transitions.go = { reaction = "X ->", rate = 0.5 }
      observations.y = "binomial(n=X, p=0.5)")toml",
                          "time,y\n1,4\n"),
                5000);
  // Those that were not seen are still Poisson.
  CHECK(has_mean(every(5, fit.block.extras[0]), 4 + 6 * (1 - 0.5 * std::exp(-0.5))));
  CHECK(std::ranges::min(fit.block.extras[0]) == 4);
}

TEST_CASE("a narrow ridge far inside the prior", "[fits]") {
  const Fit fit(with_data(line, readings), 4000);
  const auto& parameters = fit.summary().parameters;
  CHECK(fit.summary().particles == 1);
  CHECK(fit.summary().shortfall.empty());
  const double slope_variance = 1 / (2 / 1e-4 + (101.0 * 101 + 1) / 100);
  CHECK(parameters[1].estimate == Approx(slope_variance * (0.98 / 1e-4 + 101 * (16.52 / 3) / 100)).margin(1e-3));
  CHECK(parameters[1].se == Approx(std::sqrt(slope_variance)).epsilon(0.1));
  CHECK(statistics::ks(every(5, fit.block.extras[2]), [](double x) { return x - 2; }) > 1e-4);
}

// Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018).
TEST_CASE("true values have uniform ranks among their posteriors' draws", "[fits]") {
  const double power = GENERATE(1, 4);
  const std::string toml =
      R"toml(parameters = { beta.draw = "lognormal(mu=-2, sigma=0.5)", p.draw = "uniform(low=0.3, high=0.9)" }
      places = { S = 15, I = 3 }
      observations.y = "poisson(mean=p * I + 0.2)"
      run = { until = 3, every = 1 }
      [transitions]
      infect = { reaction = "S + I -> 2 I", rate = "beta" }
      recover = { reaction = "I ->", delay = "gamma(shape=2, mean=1.5)" })toml";
  const std::size_t studies = 60;
  const Paths truth = run(toml, "auto", {studies, 7});
  Values distances;  // from the middle rank, which is where too narrow a posterior shows
  std::mt19937_64 random(1);
  for (std::size_t k = 0; k < studies; ++k) {
    const Values y = truth.path("y", k);
    const Fit fit(with_data(toml, fmt::format("time,y\n1,{}\n2,{}\n3,{}\n", y[1], y[2], y[3])), 64, {.iterations = 60},
                  k, power);
    const auto add = [&](const Values& draws, double value) {
      const auto below = std::ranges::count_if(draws, [&](double draw) { return draw < value; });
      const double ties = std::uniform_real_distribution<double>(0, 1.0 + std::ranges::count(draws, value))(random);
      distances.push_back(std::abs(2 * (below + ties) / 65 - 1));
    };
    for (const std::size_t p : {0, 1}) add(fit.block.extras[p], truth.extras[p][k]);
    add(fit.at("I", 2), truth.path("I", k)[2]);
  }
  CHECK((statistics::ks_uniform(distances) > 1e-3) == (power == 1));
}

TEST_CASE("a maximum and its standard error, with noise", "[fits]") {
  const Fit fit(with_data(arrivals("uniform(low=1, high=40)"), reports), 200, {.maximum = true});
  const FittedParameter& lam = fit.summary().parameters[0];
  CHECK(fit.summary().shortfall.empty());
  CHECK(lam.estimate == Approx(22.0 / 3).margin(0.3));
  CHECK(lam.se == Approx(std::sqrt(22.0 / 3 / 1.5)).epsilon(0.15));
  CHECK(std::ranges::count(fit.block.extras[0], lam.estimate) == 200);
  const boost::math::poisson reported(11.0 / 3);
  CHECK(fit.summary().log_likelihood ==
        Approx(std::log(pdf(reported, 3) * pdf(reported, 6) * pdf(reported, 2))).margin(0.2));
}

TEST_CASE("without noise it is least squares, whatever the prior", "[fits]") {
  const Fit fit(with_data(line, readings), 1, {.maximum = true});
  const auto& parameters = fit.summary().parameters;
  CHECK(fit.summary().shortfall.empty());
  CHECK(parameters[1].estimate == Approx(0.49).margin(1e-5));
  CHECK(parameters[1].se == Approx(0.01 / std::sqrt(2)).epsilon(0.01));
  CHECK(std::isnan(parameters[2].se));
}

TEST_CASE("a maximum at the prior's edge has no standard error", "[fits]") {
  const Fit fit(with_data(arrivals("uniform(low=1, high=3)"), reports), 1, {.maximum = true});
  CHECK(fit.summary().parameters[0].estimate > 2.9);
  CHECK(std::isnan(fit.summary().parameters[0].se));
}

TEST_CASE("a fit says when it has not converged, or cannot start", "[fits]") {
  const ModelDescription model = with_data(arrivals("gamma(shape=2, rate=0.2)"), reports);
  CHECK_THAT(Fit(model, 4000, {.iterations = 30}).summary().shortfall, Catch::StartsWith("after 30 iterations"));
  CHECK_THROWS_WITH(Fit(with_data(arrivals("uniform(low=0, high=1e-9)"), reports), 10),
                    Catch::Contains("'y' = 3 at time 1"));
  CHECK_THROWS_WITH(Fit(with_data(arrivals("poisson(mean=3)"), reports), 10, {.maximum = true}),
                    Catch::Contains("discrete"));
}

TEST_CASE("a prior may reach values at which paths explode", "[fits]") {
  const std::string toml = net("X = 5", "grow = { reaction = 'X -> 2 X', rate = 'r' }",
                               "parameters.r.draw = 'lognormal(mean=1, sd=3)'\nobservations.y = 'poisson(mean=X)'");
  const Fit fit(on_driver(with_data(toml, "time,y\n2,9\n4,18\n6,31\n"), "rssa"), 100);
  CHECK(fit.summary().parameters[0].estimate == Approx(0.3).margin(0.1));
}

TEST_CASE("scenarios share a fit only if they differ after the data", "[fits]") {
  const auto [rate, more, is_shared] = GENERATE(table<std::string, std::string, bool>({
      {"share", "curb = { at = 5, do = ['share = cut'] }", true},
      {"share", "curb = { at = 4, do = ['share = cut'] }", true},
      {"share", "curb = { at = '6 - cut', do = ['share = 0.5'] }", true},
      {"if(t < 4, 1, cut)", "", true},
      {"(1 + (1 - share) * (cut - 1))", "curb = { at = 5, do = ['share = 0'] }", true},
      {"1", "more = { reaction = '-> X', rate = 'cut', guard = 'Open' }\nopen = { reaction = '-> Open', at = 4.5 }",
       true},
      {"1", "jump = { at = 4, do = ['X += 2 * cut'] }", false},
      {"share", "curb = { at = 3.5, do = ['share = cut'] }", false},
      {"if(t < 3.9, 1, cut)", "", false},
      {"(1.1 + sin(cut * t))", "", false},
  }));
  const std::string driver = GENERATE("auto", "rssa", "next-reaction", "tau", "binomial");
  INFO(driver << ": " << rate << "; " << more);
  ModelDescription model =
      with_data(net("X = 0, Open = 0", "come = { reaction = '-> X', rate = 'lam * " + rate + "' }\n" + more,
                    R"toml(parameters = { lam.draw = "gamma(shape=2, rate=0.2)", share = 1, cut = 1, price = 1 }
      observations.y = "poisson(mean=change(X) / 2 + 0.1)"
      observables.cost = "price * X"
      sweep.grid = { cut = [1, 0.5], price = [1, 3] }
      run = { until = 8, every = 1 })toml"),
                reports);
  if (driver == "binomial") model.run.dt = "0.25";
  const Fit fit(on_driver(model, driver), 100, {.iterations = 4});
  CHECK(fit.model.fit_of_scenarios() ==
        (is_shared ? std::vector<std::uint32_t>{0, 0, 0, 0} : std::vector<std::uint32_t>{0, 0, 1, 1}));
  CHECK((fit.at("X", 4, 0) == fit.at("X", 4, 2)) == is_shared);
  CHECK(statistics::mean(fit.at("cost", 3, 1)) == Approx(3 * statistics::mean(fit.at("X", 3, 0))));
  CHECK(fit.at("X", 8, 0) != fit.at("X", 8, 2));
}

// A path that differed from its filter's would fail.
TEST_CASE("every driver repeats the paths that its filter found", "[fits]") {
  const auto [size, delay] = GENERATE(table<int, std::string>(
      {{60, "weibull(shape=2, scale=2)"}, {60, "gamma(shape=2, mean=2)"}, {200000, "gamma(shape=2, mean=2)"}}));
  const std::string driver = GENERATE("auto", "sparse-exact-leap", "first-to-fire", "tau", "langevin", "ode");
  const bool is_exact = driver == "auto" || driver == "sparse-exact-leap" || driver == "first-to-fire";
  if ((size > 100 && driver == "first-to-fire") || (!is_exact && delay[0] == 'w')) return;
  INFO(driver << " " << size << " " << delay);
  const std::string toml = fmt::format(R"toml(parameters.beta.draw = "uniform(low=0.5, high=1.5)"
      places = {{ S = {0}, I = "{0} / 20" }}
      observations.y = "normal(mean=100 * change(integral(I)) / {0}, sd=4)"
      tallies.ill = {{ on = "recover", value = "I" }}
      run = {{ until = 4, every = 0.4 }}
      [transitions]
      infect = {{ reaction = "S + I -> 2 I", rate = "beta / {0}" }}
      recover = {{ reaction = "I ->", delay = "{1}" }})toml",
                                       size, delay);
  const std::string kept =
      is_exact && size < 100 ? toml : toml.substr(0, toml.find("tallies")) + toml.substr(toml.find("run ="));
  const Fit fit(on_driver(with_data(kept + "\n", "time,y\n1,8\n2,15\n"), driver), 40,
                {.particles = 2, .iterations = 3});
  CHECK(statistics::variance(fit.at("S", 10)) > 0);
}

TEST_CASE("the effective size and R-hat of autoregressive chains", "[fits]") {
  const double correlation = GENERATE(0.0, 0.5, 0.9);
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  Values draws{0};
  while (draws.size() < 80000) draws.push_back(correlation * draws.back() + normal(random));
  const Mixing mixing = mixing_of(draws, 8);
  CHECK(mixing.effective_size == Approx(80000 * (1 - correlation) / (1 + correlation)).epsilon(0.12));
  CHECK(mixing.r_hat < 1.01);
  for (std::size_t k = 0; k < 10000; ++k) draws[k] *= 8;
  CHECK(mixing_of(draws, 8).r_hat > 1.05);
}
