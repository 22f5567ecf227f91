// Event logs against hazards worked out here, and a queue against its matrix-geometric solution.
#include <fmt/format.h>
#include <Eigen/Dense>

#include <functional>
#include <random>

#include "catch.hpp"
#include "model_runs.hpp"
#include "statistics.hpp"

using namespace model_runs;

namespace {

// A transition with one clock, in a mode M that cycles through 0, 1 and 2.
struct Racer {
  std::string keys;
  std::function<double(double age, int mode)> integrated;  // its hazard, up to that age
  std::array<double, 3> speed{1, 1, 1};
  bool restarts_in_mode_2 = false, ages_from_its_firings = true;
  double age = 0;
};

double gamma_2(double x) { return x - std::log1p(x); }
double uniform_2(double age) { return -std::log1p(-age / 2); }

// The last one moves the mode on.
std::vector<Racer> racers(bool for_lanes) {
  std::vector<Racer> all{{"hazard = '(1 + M) * (1 + sin(t)) / 2'",
                          [](double t, int m) { return (1 + m) * (t + 1 - std::cos(t)) / 2; },
                          {1, 1, 1},
                          false,
                          false},
                         {"delay = 'gamma(shape=2, scale=0.4)', guard = 'M < 2'",
                          [](double a, int) { return gamma_2(a / 0.4); },
                          {1, 1, 0},
                          true},
                         {"delay = 'uniform(low=0, high=2)'", [](double a, int) { return uniform_2(a); }}};
  const std::vector<Racer> changing{
      {"delay = 'weibull(shape=1 + M, scale=1)', age = 0.7",
       [](double a, int m) { return std::pow(a, 1 + m); },
       {1, 1, 1},
       false,
       true,
       0.7},
      {"delay = 'gamma(shape=2, scale=0.3 + M / 4)', guard = 'M != 1', memory = 'resume', speed = '1 + M'",
       [](double a, int m) { return gamma_2(a / (0.3 + m / 4.0)); },
       {1, 0, 3}},
      {"delay = 'uniform(low=0, high=2)', hazard_ratio = '1 + M', age = -0.5",
       [](double a, int m) { return (1 + m) * uniform_2(std::max(a, 0.0)); },
       {1, 1, 1},
       false,
       true,
       -0.5},
      {"delay = 'weibull(shape=1.5, scale=2)', memory = 'continue', guard = 'M > 0'",
       [](double a, int m) { return m > 0 ? std::pow(a / 2, 1.5) : 0; },
       {1, 1, 1},
       false,
       false}};
  if (!for_lanes) all.insert(all.end(), changing.begin(), changing.end());
  all.push_back({"rate = 2, do = ['M = mod(M + 1, 3)']", [](double a, int) { return 2 * a; }});
  return all;
}

std::string model_of(const std::vector<Racer>& all) {
  std::string toml = "places.M = 0\nrun = { until = 30, every = 30 }\n";
  for (std::size_t k = 0; k < all.size(); ++k) toml += fmt::format("transitions.t{} = {{ {} }}\n", k, all[k].keys);
  return toml;
}

// One for each racer: the hazard that it met between its firings is Exp(1) (Doob and Meyer). And one more: which racer
// fires goes by its share of the hazard. Only early firings count, as the horizon censors the late ones.
std::vector<double> p_values(const std::vector<Racer>& all, const Paths& paths) {
  std::vector<std::vector<double>> residuals(all.size());
  std::vector<double> shares;
  std::mt19937_64 dice(1);
  for (const EventLog& log : paths.logs) {
    std::vector<double> age, met(all.size()), firings(all.size());
    for (const Racer& racer : all) age.push_back(racer.age);
    int mode = 0;
    for (std::size_t e = 0; e < log.time.size() && *std::min_element(firings.begin(), firings.end()) < 4; ++e) {
      const std::size_t fired = log.transition[e];
      std::vector<double> sums{0};
      for (std::size_t k = 0; k < all.size(); ++k) {
        const auto integrated = [&](double a) { return all[k].integrated(a, mode); };
        const double speed = all[k].speed[mode], before = integrated(age[k]);
        age[k] += speed * (log.time[e] - (e > 0 ? log.time[e - 1] : 0));
        met[k] += integrated(age[k]) - before;
        sums.push_back(sums.back() + (speed > 0 ? speed * (integrated(age[k] + 1e-9) - integrated(age[k])) : 0));
      }
      shares.push_back(std::lerp(sums[fired], sums[fired + 1], static_cast<double>(dice() >> 11) * 0x1p-53) /
                       sums.back());
      if (firings[fired]++ < 4) residuals[fired].push_back(met[fired]);
      met[fired] = 0;
      if (all[fired].ages_from_its_firings) age[fired] = 0;
      if (fired + 1 == all.size()) mode = (mode + 1) % 3;
      for (std::size_t k = 0; k < all.size(); ++k)
        if (mode == 2 && all[k].restarts_in_mode_2) age[k] = 0;
    }
  }
  const auto has_nan = [](const std::vector<double>& x) { return std::isnan(statistics::mean(x)); };
  std::vector<double> result{has_nan(shares) ? 0 : statistics::ks_uniform(shares)};
  for (const std::vector<double>& sample : residuals)
    result.push_back(has_nan(sample) ? 0 : statistics::ks_exponential(sample));
  return result;
}

Eigen::MatrixXd kronecker(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b) {
  Eigen::MatrixXd product(4, 4);
  product << a(0, 0) * b, a(0, 1) * b, a(1, 0) * b, a(1, 1) * b;
  return product;
}

}  // namespace

TEST_CASE("every driver of model files follows the hazards") {
  std::vector<double> all_p;
  for (const bool for_lanes : {true, false}) {
    for (const std::string& driver : drivers) {
      const Paths paths = run(model_of(racers(for_lanes)), driver, {400, all_p.size(), true});
      CHECK(paths.on_lanes() == (for_lanes && driver == "auto"));
      for (const double p : p_values(racers(for_lanes), paths)) all_p.push_back(p);
    }
  }
  CHECK(statistics::discoveries(all_p, 0.01).empty());
  // The null control: p-values that were all large would mean that the tests see nothing.
  CHECK(statistics::ks_uniform(all_p) > 1e-3);
}

TEST_CASE("the suite for model files catches planted faults") {
  const std::pair<std::string, std::string> faults[]{{"guard = 'M < 2'", "guard = 'M < 2', memory = 'resume'"},
                                                     {"memory = 'resume'", "memory = 'restart'"},
                                                     {"sin(t)", "sin(floor(t))"},
                                                     {"shape=1 + M", "shape=1"},
                                                     {"hazard_ratio = '1 + M'", "hazard_ratio = 2"},
                                                     {"rate = 2", "rate = 2.3"}};
  for (const auto& [right, wrong] : faults) {
    std::string toml = model_of(racers(false));
    toml.replace(toml.find(right), right.size(), wrong);
    INFO(wrong);
    CHECK_FALSE(statistics::discoveries(p_values(racers(false), run(toml, "auto", {800, 1, true})), 0.01).empty());
  }
}

TEST_CASE("the MAP/PH/1 example has the mean length of its matrix-geometric solution") {
  using Eigen::MatrixXd;
  const MatrixXd d0{{-1.4, 0.1}, {0.05, -0.45}}, d1{{1.3, 0}, {0, 0.4}}, service{{-2, 2}, {0, -2}},
      renewal{{0, 0}, {2, 0}}, two = MatrixXd::Identity(2, 2), four = MatrixXd::Identity(4, 4);
  // An idle server waits in its first stage. Level n then has the probabilities p R^n (Neuts 1981).
  const MatrixXd up = kronecker(d1, two), down = kronecker(two, renewal), idle = kronecker(d0, two);
  const MatrixXd stay = (idle + kronecker(two, service)).inverse();
  MatrixXd r = MatrixXd::Zero(4, 4);
  for (int turn = 0; turn < 400; ++turn) r = -(up + r * r * down) * stay;
  const MatrixXd series = (four - r).inverse();
  MatrixXd balance = idle + r * down;
  balance.col(0) = series.rowwise().sum();
  const double expected = (balance.inverse().row(0) * r * series * series).sum();

  ModelDescription model =
      read_model(std::filesystem::path(CLOCKRACE_SOURCE_DIR "/configs/map_queue.toml")).description;
  model.run.until = "2 * spell";
  for (const std::string driver : {"auto", "first-reaction", "rssa"}) {
    INFO(driver << " against " << expected);
    const Paths paths = run(model, driver, {400});
    CHECK(statistics::z_test(paths.last("mean_bursty"), expected) > 1e-3);
    CHECK(statistics::z_test(paths.last("mean_poisson"), 0.7 + 0.49 * 1.5 / 0.6) > 1e-3);  // Pollaczek and Khinchine
    CHECK(statistics::z_test(paths.last("mean_bursty"), 0.8 * expected) < 1e-6);
  }
}
