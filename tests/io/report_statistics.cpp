// The reader, and the statistics under the reports. tests/end_to_end/test_reports.py checks the commands against NumPy.
#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/report/chart.hpp>
#include <clockrace/io/report/estimates.hpp>
#include <clockrace/io/result/reader_arrays.hpp>

#include <array>
#include <numeric>
#include <random>

#include "catch.hpp"
#include "report_example.hpp"
#include "study_models.hpp"

using namespace clockrace;

namespace {

constexpr std::uint64_t seed = 5;
const std::vector<double> levels{0, 0.025, 0.5, 1.0 / 3, 0.975, 1};

struct ResultFile {
  explicit ResultFile(const Simulator& model) { run_study(model, {.output = path, .seed = seed, .keep_going = true}); }
  ~ResultFile() { std::filesystem::remove(path); }

  std::filesystem::path path = std::filesystem::temp_directory_path() / ("clockrace-" + fresh_token() + ".h5");
};

Sample sample_of(const std::vector<double>& values, const std::vector<double>& weights, int& passes) {
  return {1, values.size(), [&](const Sample::Visit& visit) {
            ++passes;
            for (std::size_t first = 0; first < values.size(); first += 1000) {
              const std::size_t end = std::min(first + 1000, values.size());
              Batch batch{end - first, 1, {values.data() + first, values.data() + end}};
              if (!weights.empty()) batch.weights.assign(weights.data() + first, weights.data() + end);
              visit(batch);
            }
          }};
}

double interpolated(const std::vector<double>& sorted, double level) {
  const double rank = level * static_cast<double>(sorted.size() - 1);
  const double lower = sorted[static_cast<std::size_t>(rank)],
               upper = sorted[static_cast<std::size_t>(std::ceil(rank))];
  return lower == upper ? lower : lower + (rank - std::floor(rank)) * (upper - lower);
}

}  // namespace

TEST_CASE("quantiles are exact in a few passes, whatever the law") {
  std::mt19937_64 random(1);
  const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  double rising = 0;
  const std::vector<std::function<double()>> laws{uniform,
                                                  [] { return 7.0; },
                                                  [&] { return std::floor(1000 * uniform()); },
                                                  [&] { return uniform() < 0.6 ? 0 : 1e9 + uniform(); },
                                                  [&] { return std::tan(3.14159 * (uniform() - 0.5)); },
                                                  [&] { return std::exp(60 * uniform()); },
                                                  [&] { return 1 + std::floor(5 * uniform()) * 0x1p-52; },
                                                  [&] { return uniform() < 0.01 ? INFINITY : uniform(); },
                                                  [&] { return ++rising; }};
  for (std::size_t law = 0; law < laws.size(); ++law)
    for (const std::size_t count : {1, 2, 37, 20000}) {
      CAPTURE(law, count);
      std::vector<double> values(count), no_weights;
      std::generate(values.begin(), values.end(), laws[law]);
      int passes = 0;
      const std::vector<double> found = quantiles_of(sample_of(values, no_weights, passes), levels);
      CHECK(passes <= (law == 1 || law == 2 || count < 100 ? 1 : 8));
      Sample counts = sample_of(values, no_weights, passes);
      counts.plain_counts =
          std::all_of(values.begin(), values.end(), [](double x) { return x == std::floor(x) && x < 1e15; });
      CHECK(quantiles_of(counts, levels) == found);
      std::sort(values.begin(), values.end());
      for (std::size_t i = 0; i < levels.size(); ++i) CHECK(found[i] == interpolated(values, levels[i]));
    }
}

TEST_CASE("a whole weight counts as that many copies") {
  std::mt19937_64 random(2);
  std::vector<double> values, weights, copies;
  for (int i = 0; i < 9001; ++i) {
    values.push_back(static_cast<double>(random() % 1000000));
    weights.push_back(static_cast<double>(1 + random() % 4));
    copies.insert(copies.end(), static_cast<std::size_t>(weights.back()), values.back());
  }
  std::sort(copies.begin(), copies.end());
  int passes = 0;
  const std::vector<double> found = quantiles_of(sample_of(values, weights, passes), levels);
  const auto total = static_cast<double>(copies.size());
  for (std::size_t i = 0; i < levels.size(); ++i)
    CHECK(found[i] == copies[static_cast<std::size_t>(std::max(std::ceil(levels[i] * total) - 1, 0.0))]);
  CHECK(moments_of(sample_of(values, weights, passes))[0].mean ==
        Approx(std::accumulate(copies.begin(), copies.end(), 0.0) / 9001));
}

TEST_CASE("each cell leaves out its own NaNs, and without values has no quantiles") {
  int passes = 0;
  const std::vector<double> none;
  const Batch batch{3, 2, {1, 10, NAN, 20, 3, 60}};
  const Sample sample{2, 3, [&](const Sample::Visit& visit) { visit(batch); }};
  CHECK(quantiles_of(sample, std::array{0.5, 1.0}) == std::vector<double>{2, 3, 20, 60});
  const std::vector<CellMoments> moments = moments_of(sample);
  CHECK((moments[0].count == 2 && moments[0].undefined == 1 && moments[0].mean == 2 && moments[1].mean == 30));
  CHECK(std::isnan(quantiles_of(sample_of(none, none, passes), levels)[0]));
}

TEST_CASE("any slice of a result holds what was simulated") {
  const FormulaModel model(3, 30011);
  const ResultFile file(model);
  ResultReader reader(file.path);
  CHECK(reader.contents().sampled == std::vector<std::string>{"N", "level"});
  CHECK(reader.shape("N").axes == std::vector<std::string>{"scenario", "replicate", "time", "kind"});
  CHECK(reader.labels("kind") == std::vector<std::string>{"x", "y"});

  std::mt19937_64 random(3);
  const auto part = [&](std::uint64_t length) {
    const std::uint64_t first = random() % length;
    return Range{first, first + 1 + random() % (length - first)};
  };
  for (int trial = 0; trial < 20; ++trial) {
    const Range scenarios = part(3), replicates = part(30011), times = part(3), kinds = part(2);
    const xt::xarray<std::int64_t> counts = read_array<std::int64_t>(
        reader, "N", {{"scenario", scenarios}, {"replicate", replicates}, {"time", times}, {"kind", kinds}});
    REQUIRE(counts.size() == scenarios.size() * replicates.size() * times.size() * kinds.size());
    for (int probe = 0; probe < 20; ++probe) {
      const std::uint64_t s = random() % scenarios.size(),
                          r = probe == 0 ? replicates.size() - 1 : random() % replicates.size();
      const std::uint64_t t = random() % times.size(), k = random() % kinds.size();
      const std::uint64_t path = (scenarios.first + s) * 30011 + replicates.first + r;
      CHECK(counts(s, r, t, k) == model.value(seed, path, 0, (times.first + t) * 2 + kinds.first + k));
    }
  }
  CHECK(mean_at_last_time(file.path, "level") == Approx(read_array(reader, "summary/mean/level")(0, 2)));
  CHECK_THROWS_WITH(read_array(reader, "levle"), ContainsSubstring("did you mean 'level'"));
  CHECK_THROWS_WITH(read_array(reader, "N", {{"time", {0, 4}}}), ContainsSubstring("has length 3"));
  CHECK_THROWS_WITH(read_array<std::int64_t>(reader, "level"), ContainsSubstring("whole numbers"));
}

TEST_CASE("estimates leave out failed replicates, and pair only those that both scenarios kept") {
  FormulaModel model(2, 50);
  model.fails = [](std::uint64_t path) { return path == 3 || path == 57; };
  const ResultFile file(model);
  ResultReader reader(file.path);
  const ResultSelection everything(reader, {});
  Estimator estimator(reader, everything);
  const Quantity level = ResultSelection(reader, {}).quantity("level");
  const std::vector<std::uint64_t> cells{2};
  double sum = 0;
  for (std::uint64_t r = 0; r < 50; ++r)
    if (r != 3 && r != 7) sum += model.value(seed, 50 + r, 1, 2) - model.value(seed, r, 1, 2);
  CHECK(estimator.estimate(level, 0, cells, levels).cells[0].count == 49);
  const Estimates difference = estimator.estimate(level, 1, cells, levels, {.versus = 0});
  CHECK(difference.cells[0].count == 48);
  CHECK(difference.cells[0].mean == Approx(sum / 48));
}

TEST_CASE("weights and scores enter the estimates as their formulas say") {
  constexpr std::uint64_t count = 200;
  FormulaModel model(1, count);
  model.shape.extras = {{"outcome/log_weight"}, {"outcome/score_a"}};
  const ResultFile file(model);
  ResultReader reader(file.path);
  const auto mean_of = [&](auto term) {
    double sum = 0;
    for (std::uint64_t path = 0; path < count; ++path)
      sum += term(model.value(seed, path, 1, 2), std::exp(FormulaModel::extra(path)), FormulaModel::extra(path));
    return sum / count;
  };
  const double mean = mean_of([](double x, double w, double) { return w * x; });
  const double variance = mean_of([&](double x, double w, double) { return (w * x - mean) * (w * x - mean); });
  const double covariance = mean_of([&](double x, double w, double score) { return w * (x - mean) * score; });

  const ResultSelection everything(reader, {});
  Estimator estimator(reader, everything);
  const Quantity level = ResultSelection(reader, {}).quantity("level");
  const std::vector<std::uint64_t> cells{2};
  const Estimate value = estimator.estimate(level, 0, cells, levels).cells[0];
  CHECK(value.mean == Approx(mean));
  CHECK(value.mean == Approx(read_array(reader, "summary/mean/level")(0, 2)));
  CHECK(value.error == Approx(std::sqrt(variance / (count - 1))));
  CHECK(estimator.estimate(level, 0, cells, levels, {.parameter = "a"}).cells[0].mean ==
        Approx(covariance * count / (count - 1)));
}

TEST_CASE("a figure of any numbers has only finite coordinates") {
  const std::vector<double> awkward{0, -0.0, 1, 1 + 0x1p-52, -1e308, 1e308, 5e-324, 1e-200, 5e9, INFINITY, NAN};
  for (const double a : awkward)
    for (const double b : awkward) {
      CAPTURE(a, b);
      const std::string svg = to_svg({"",
                                      "",
                                      {{"", "", "", {{{Style::Mark::line, palette[0]}, {a, b}, {a, b}}}},
                                       {"", "", "", {}, HeatMap{{1, 2}, {1}, {a, b}}}}});
      CHECK(svg.find("nan") == std::string::npos);
      CHECK(svg.find("inf") == std::string::npos);
      CHECK(svg.size() < 20000);
    }
}
