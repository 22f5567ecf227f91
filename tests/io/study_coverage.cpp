// The 95% intervals of whole studies cover the truth for 92% to 98% of their seeds.
#include <clockrace/io/report/sobol_indices.hpp>
#include <clockrace/io/result/memory_store.hpp>

#include "catch.hpp"
#include "model_runs.hpp"

using namespace model_runs;

namespace {

// Each study's result is read as `summary` reads it.
template <class Read>
std::vector<Estimate> estimates_of(const std::string& toml, const std::string& name, std::uint64_t studies, Read read) {
  const std::unique_ptr<CompiledModel> model = compiled(described(toml));
  std::vector<Estimate> estimates;
  for (std::uint64_t seed = 0; seed < studies; ++seed) {
    const RunReport report = run_study(*model, {.seed = seed, .threads = 1});
    StudyRecord record{model->layout()};
    record.layout.replicates = report.replicates;
    ResultReader reader = read_in_memory(record, views_of(report));
    const ResultSelection selection(reader, {});
    Estimator estimator(reader, selection);
    estimates.push_back(read(estimator, reader.contents(), selection.quantity(name)));
  }
  return estimates;
}

constexpr std::uint64_t only_cell[]{0};

std::vector<Estimate> estimates_of(const std::string& toml, const std::string& name, std::uint64_t studies = 500) {
  return estimates_of(toml, name, studies, [](Estimator& estimator, const ResultContents&, const Quantity& quantity) {
    return estimator.estimate(quantity, 0, only_cell, {}).cells[0];
  });
}

// An interval that is withheld counts as a miss.
double coverage(const std::vector<Estimate>& estimates, double truth) {
  const auto covers = [&](const Estimate& estimate) { return estimate.low <= truth && truth <= estimate.high; };
  return static_cast<double>(std::ranges::count_if(estimates, covers)) / static_cast<double>(estimates.size());
}

// A truth that is a standard error off is the planted fault.
void check_coverage(const std::vector<Estimate>& estimates, double truth) {
  CHECK(coverage(estimates, truth) == Approx(0.95).margin(0.03));
  CHECK(coverage(estimates, truth + estimates[0].error) < 0.92);
}

const std::string queue = R"toml(places.Q = 1
transitions.come = { reaction = "-> Q", rate = 1 }
transitions.serve = { reaction = "Q ->", delay = "exponential(rate=2)", servers = 1 }
)toml";

}  // namespace

TEST_CASE("the interval at which a precision stops", "[coverage]") {
  const auto [name, truth, width] = GENERATE(
      table<std::string, double, double>({{"events", 3, 0.05}, {"high", 1.0 / 15, 0.15}, {"stop_time", 1, 0.25}}));
  INFO(name);
  const std::vector<Estimate> estimates = estimates_of(
      queue + "outcomes.high = 'maximum(Q) >= 4'\nrun = { times = [1e4], stop = 'Q == 0', precision = { of = '" + name +
          "', relative = " + std::to_string(width) + " } }",
      name, 2000);
  check_coverage(estimates, truth);
  CHECK(std::ranges::all_of(estimates, [width = width](const Estimate& x) { return x.high <= (1 + width) * x.mean; }));
}

TEST_CASE("batch means of a time average and of a tally", "[coverage]") {
  const std::string name = GENERATE("load", "stay");
  const std::string entry =
      name == "load" ? "outcomes.load = 'average(Q)'" : "tallies.stay = { on = 'serve', value = 'waited' }";
  check_coverage(estimates_of(queue + entry + "\nrun = { times = [20000], warmup = 100 }", name), 1);
}

TEST_CASE("batches that are too short give no interval", "[coverage]") {
  const std::vector<Estimate> estimates =
      estimates_of(queue + "outcomes.load = 'average(Q)'\nrun.times = [10]", "load");
  CHECK(std::ranges::count_if(estimates, [](const Estimate& x) { return std::isnan(x.low); }) > 475);
}

TEST_CASE("splitting that finds its own levels", "[coverage]") {
  const std::string size = GENERATE("replicates = 2000", "precision = { of = 'reached', relative = 0.2 }");
  INFO(size);
  check_coverage(
      estimates_of(
          queue + "splitting = { importance = 'Q', target = 10 }\nrun = { until = 1e4, stop = 'Q == 0', " + size + " }",
          "reached"),
      1 / (std::exp2(10) - 1));
}

TEST_CASE("Sobol indices of a mean that is lost in noise", "[coverage]") {
  // The mean is a + 2 a b, whose variance is 4 / 9. That of a replicate about it is 1.
  const std::string toml = R"toml(parameters = { a = 0, b = 0 }
    places.X = "poisson(mean=a + 2 * a * b)"
    transitions.idle = { reaction = "X ->", rate = 0 }
    sweep.sobol = { points = 128, ranges = { a = [0, 1], b = [0, 1] }, indices = true }
    run = { times = [1], replicates = 2 })toml";
  const auto of_b = [](Estimator& estimator, const ResultContents& contents, const Quantity& quantity) {
    return sobol_indices(estimator, contents, quantity, only_cell)[1].total;
  };
  CHECK(coverage(estimates_of(toml, "X", 500, of_b), 0.25) > 0.92);
}
