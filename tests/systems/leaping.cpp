#include <clockrace/systems/laws/counts.hpp>
#include <clockrace/systems/leaping/kernels.hpp>
#include <clockrace/systems/leaping/overdraft.hpp>
#include <clockrace/systems/leaping/quantiles.hpp>
#include <clockrace/systems/random.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>

#include <functional>
#include <random>

#include "catch.hpp"
#include "statistics.hpp"

using namespace clockrace;

namespace {

using Pass = std::function<void(FiringRows, Row, LaneTable&)>;

// Takes the means for trials, with these chances.
Pass binomials(const std::vector<double>& chances) {
  return [=](FiringRows rows, Row stream, LaneTable& table) {
    rows.chances = rows.first + rows.count;
    for (Row r = 0; r < rows.count; ++r) std::fill_n(table.row(rows.chances + r), table.width(), chances[r]);
    draw_binomials(rows, stream, table);
  };
}

// draws[replicate][leap * rows + row], from tables of the given width.
std::vector<std::vector<double>> draws(const Pass& pass, const std::vector<double>& means, std::size_t replicates,
                                       std::size_t leaps, std::size_t lanes = 64) {
  const FiringRows rows{4, static_cast<Row>(means.size())};
  const RowLayout layout{4 + 2 * rows.count};
  LaneTable table(layout);
  table.reset(lanes);
  std::vector<std::vector<double>> all(replicates);
  for (std::size_t first = 0; first < replicates; first += table.width()) {
    for (std::size_t lane = 0; lane < table.width(); ++lane)
      for (Row word = 0; word < 4; ++word)
        table.at(word, lane) = std::bit_cast<double>(derive_stream({1, 0, first + lane}, Purpose::race)[word]);
    for (std::size_t leap = 0; leap < leaps; ++leap) {
      for (Row r = 0; r < rows.count; ++r) std::fill_n(table.row(4 + r), table.width(), means[r]);
      pass(rows, 0, table);
      for (std::size_t lane = 0; lane < table.width(); ++lane)
        for (Row r = 0; r < rows.count; ++r) all[first + lane].push_back(table.at(4 + r, lane));
    }
  }
  return all;
}

std::vector<double> of_row(const std::vector<std::vector<double>>& all, std::size_t row) {
  std::vector<double> sample;
  for (const std::vector<double>& replicate : all)
    for (std::size_t i = row; i < replicate.size(); i += 16) sample.push_back(replicate[i]);
  return sample;
}

// Counts beyond three standard deviations are pooled with the outermost.
double fit(const std::vector<double>& sample, double mean, double sd, const std::function<double(double)>& cdf) {
  const double low = std::max(0.0, std::floor(mean - 3 * sd)), high = std::ceil(mean + 3 * sd);
  std::vector<double> counts(static_cast<std::size_t>(high - low) + 1), weights;
  for (const double x : sample) ++counts[static_cast<std::size_t>(std::clamp(x, low, high) - low)];
  double below = 0;
  for (double k = low; k <= high; ++k) {
    const double up_to = k < high ? cdf(k) : 1;
    weights.push_back(up_to - std::exchange(below, up_to));
  }
  return statistics::chi_square(counts, weights);
}

double poisson_fit(const std::vector<double>& sample, double mean) {
  return fit(sample, mean, std::sqrt(mean), [&](double k) { return boost::math::gamma_q(k + 1, mean); });
}

// P(X < k) and P(X >= k). Past 1e13 trials, small means have the Poisson law to ten digits.
std::pair<double, double> binomial_tails(double n, double p, double k) {
  if (n > 1e13) return {boost::math::gamma_q(k, n * p), boost::math::gamma_p(k, n * p)};
  return {boost::math::ibetac(k, n - k + 1, p), boost::math::ibeta(k, n - k + 1, p)};
}

double binomial_fit(const std::vector<double>& sample, double n, double p) {
  const double mean = n * p, sd = std::min(std::sqrt(mean * (1 - p)), (n - mean) / 3.001);
  return fit(sample, mean, sd, [&](double k) { return binomial_tails(n, p, k + 1).first; });
}

// The normal value at which a count passes from k - 1 to k, given P(X < k) and P(X >= k).
double passing_value(double below, double above) {
  return std::sqrt(2.0) * (below < above ? -boost::math::erfc_inv(2 * below) : boost::math::erfc_inv(2 * above));
}

double normal_fit(std::vector<double> sample, double mean, double variance) {
  for (double& x : sample) x = std::erfc((mean - x) / std::sqrt(2 * variance)) / 2;
  return statistics::ks_uniform(sample);
}

const std::vector<double> trials{1,    5,   23,     24,     25,     40,     130,  1000,
                                 9000, 1e6, 0x1p53, 0x1p53, 0x1p53, 0x1p53, 1e11, 0x1p53},
    chances{0.3, 0.9, 0.5, 0.5, 0.51, 0.3, 0.1, 0.999, 0.4999, 2e-5, 1e-17, 3e-15, 1 - 0x1p-53, 1 - 0x1p-47, 0.8, 0.5};

const std::vector<double> means{0.003, 0.2, 1, 3.7, 8, 11.99, 12, 12.6, 17.3, 40.5, 250, 3000.25, 0, 1e7, 1e11, 4e15};

}  // namespace

TEST_CASE("vector Poisson draws have the Poisson law at every mean", "[leaping]") {
  const auto all = draws(draw_poissons, means, 64, 1500);
  for (std::size_t row = 0; row < means.size(); ++row) {
    const double mean = means[row];
    const std::vector<double> sample = of_row(all, row);
    CAPTURE(mean);
    if (mean == 0) {
      CHECK(sample == std::vector<double>(sample.size()));
    } else if (mean < 1e4) {
      CHECK(poisson_fit(sample, mean) > 1e-4);
      CHECK(poisson_fit(sample, mean + 0.05 * std::sqrt(mean)) < 1e-4);
    } else {
      CHECK(normal_fit(sample, mean, mean) > 1e-4);
    }
  }
}

TEST_CASE("the Poisson expansion keeps to its error bound, and the quantile decides rightly", "[leaping]") {
  for (double mean = 12; mean < 3000; mean *= 1.07) {
    const double s = std::sqrt(mean);
    for (double k = std::max(1.0, std::floor(mean - 9 * s)); k < mean + 12 * s; k += std::ceil(s / 8)) {
      const double w = passing_value(boost::math::gamma_q(k, mean), boost::math::gamma_p(k, mean));
      CAPTURE(mean, k, w);
      REQUIRE(poisson_quantile(mean, w - 1e-7, 0, k + 50) == k - 1);
      REQUIRE(poisson_quantile(mean, w + 1e-7, 0, k + 50) == k);
      if (w <= -s || w >= 2 * s) continue;
      const double ww = w * w;
      const double expansion = mean + s * w + (1.0 / 3 + ww / 6) - w * (1.0 / 36 + ww / 72) / s +
                               (-8.0 / 405 + 7 * ww / 810 + ww * ww / 270) / mean;
      REQUIRE(std::abs(expansion - k) < 0.75 * (0.02 + 0.02 * ww + 0.001 * ww * ww * ww) / (s * mean));
    }
  }
}

TEST_CASE("vector binomial draws have the binomial law at every n and p", "[leaping]") {
  const auto all = draws(binomials(chances), trials, 64, 1500);
  for (std::size_t row = 0; row < trials.size(); ++row) {
    const double n = trials[row], p = std::min(chances[row], 1 - chances[row]), variance = n * p * (1 - p);
    CAPTURE(n, chances[row]);
    std::vector<double> sample = of_row(all, row);
    CHECK(std::all_of(sample.begin(), sample.end(), [&](double x) { return x >= 0 && x <= n && x == std::floor(x); }));
    if (chances[row] > 0.5)
      for (double& x : sample) x = n - x;
    const auto fits = [&](double chance) {
      return variance < 1e4 ? binomial_fit(sample, n, chance) : normal_fit(sample, n * chance, variance);
    };
    CHECK(fits(p) > 1e-4);
    CHECK(fits(p + 0.05 * std::sqrt(variance) / n) < 1e-4);
  }
}

TEST_CASE("vector binomial draws are certain at the ends, and 0 for what is no law", "[leaping]") {
  const double nan = std::nan(""), top = 0x1p53;
  const std::vector<double> n{0, 0, 7, 7, top, top, top, 7, 7, 7, -3, nan, HUGE_VAL, 2 * top, 0.5, 1},
      p{0.3, 1, 0, 1, 0, 1, 5e-324, nan, -1, HUGE_VAL, 0.5, 0.5, 0.5, 0.9, 0.9, 1},
      expected{0, 0, 0, 7, 0, top, 0, 0, 0, 7, 0, 0, 0, 0, 0, 1};
  for (const std::vector<double>& drawn : draws(binomials(p), n, 64, 1)) CHECK(drawn == expected);
}

TEST_CASE("the binomial expansion keeps to its error bound, and the quantile decides rightly", "[leaping]") {
  for (const double p : {0.5, 0.47, 0.4, 0.3, 0.2, 0.1, 0.02, 1e-3, 1e-12}) {
    for (double least = 12; least < 3000; least *= 1.25) {
      const double n = std::ceil(least / p), mean = n * p, q = 1 - p, s = std::sqrt(mean * q);
      for (double k = std::max(1.0, std::floor(mean - 9 * s)); k <= std::min(n, mean + 12 * s); k += std::ceil(s / 4)) {
        const auto [below, above] = binomial_tails(n, p, k);
        const double w = passing_value(below, above), ww = w * w;
        if (ww > 81) continue;
        CAPTURE(n, p, k, w);
        REQUIRE(binomial_quantile(n, p, w - 1e-7) == k - 1);
        REQUIRE(binomial_quantile(n, p, w + 1e-7) == k);
        if (w <= -s || w >= 2 * s) continue;
        const double expansion = mean + s * w + (2 + 2 * p + (q - p) * ww) / 6 +
                                 w * (14 * p * q - 2 - (1 + 2 * p * q) * ww) / (72 * s) +
                                 (q - p) * (2 + p * q) * (3 * ww * ww + 7 * ww - 16) / (1620 * s * s);
        REQUIRE(std::abs(expansion - k) < 0.75 * (0.02 + 0.02 * ww + 0.001 * ww * ww * ww) / (s * s * s));
      }
    }
  }
}

// One seed gives both laws the same normal value, which a huge Poisson mean shows to seven digits.
TEST_CASE("each expanded binomial draw is the quantile of its normal value", "[leaping]") {
  const std::vector<double> n{24, 25, 27, 31, 40, 41, 60, 64, 100, 121, 500, 1300, 2000, 1e6, 1e9, 0x1p53},
      p{0.5, 0.49, 0.45, 0.4, 0.31, 0.5, 0.2, 0.25, 0.3, 0.1, 0.03, 0.01, 0.35, 2e-5, 1e-7, 2e-15};
  const auto counts = draws(binomials(p), n, 64, 300);
  const auto normals = draws(draw_poissons, std::vector<double>(16, 0x1p52), 64, 300);
  int wrong = 0;
  for (std::size_t lane = 0; lane < counts.size(); ++lane)
    for (std::size_t i = 0; i < counts[lane].size(); ++i)
      wrong += counts[lane][i] != binomial_quantile(n[i % 16], p[i % 16], (normals[lane][i] - 0x1p52) / 0x1p26);
  CHECK(wrong == 0);
}

TEST_CASE("the rows of one leap are uncorrelated", "[leaping]") {
  const std::vector<double> mixed{5, 5, 50, 50, 5, 50, 5, 50, 5, 50, 5, 50, 50, 5, 50, 5};
  for (const Pass& pass : {Pass(draw_poissons), Pass(draw_gaussians)}) {
    const auto all = draws(pass, mixed, 64, 200);
    for (std::size_t a = 0; a < 8; ++a) {
      for (const std::size_t b : {a, a + 1, a + 8}) {
        std::vector<double> products = of_row(all, a);
        const std::vector<double> other = of_row(all, b);
        for (std::size_t i = 0; i < other.size(); ++i) products[i] = (products[i] - mixed[a]) * (other[i] - mixed[b]);
        CHECK(statistics::z_test(products, a == b ? mixed[a] : 0) > 1e-4);
      }
    }
  }
}

TEST_CASE("a lane's draws are the same at every width, and on AVX2 and AVX-512", "[leaping]") {
  const std::string best = instruction_set();
  const std::pair<Pass, std::vector<double>> cases[]{
      {draw_poissons, means}, {draw_gaussians, means}, {binomials(chances), trials}};
  for (const auto& [pass, sizes] : cases) {
    const auto expected = draws(pass, sizes, 64, 50);
    for (const std::string& set : instruction_sets()) {
      if (set == "portable" && set != best) continue;
      use_instruction_set(set);
      for (const std::size_t lanes : {1, 2, 16, 32, 64}) CHECK((draws(pass, sizes, 64, 50, lanes) == expected));
    }
    use_instruction_set(best);
  }
}

TEST_CASE("reducing firings leaves no debt, undoes only what fired, and keeps the books", "[leaping]") {
  constexpr Row places = 5, flows = 16;
  std::mt19937 random(1);
  Variates variates;
  for (int trial = 0; trial < 400; ++trial) {
    Stoichiometry stoichiometry{.may_owe = std::vector<bool>(places), .first_firing = places, .whole = trial % 2 == 0};
    std::vector<std::vector<Amount>> by_place(places);
    const RowLayout layout{places + flows};
    LaneTable table(layout);
    table.reset(1);
    for (Row flow = places; flow < layout.count; ++flow) {
      const Row from = random() % places, to = (from + 1 + random() % (places - 1)) % places;
      const std::vector<Amount> line{{from, -1.0 - random() % 2}, {to, 1.0 + random() % 2}};
      stoichiometry.by_firing.add_line(line);
      for (const Amount& change : line) by_place[change.row].push_back({flow, change.amount});
      table.at(flow, 0) = stoichiometry.whole ? random() % 200 : random() % 200 / 7.0 - 5;
    }
    for (Row place = 0; place < places; ++place) {
      stoichiometry.places.push_back(place);
      stoichiometry.by_place.add_line(by_place[place]);
      table.at(place, 0) = random() % 6;
    }
    const std::vector<double> before(table.rows(), table.rows() + layout.count);
    std::vector<Overdraft> overdrafts;
    std::vector<std::uint32_t> owing;
    post(stoichiometry, 1e9, table, overdrafts);
    for (const Overdraft& overdraft : overdrafts)
      reduce_firings(stoichiometry, overdraft.place, table.state(0), variates, owing);
    for (Row flow = places; flow < layout.count; ++flow) {
      REQUIRE(table.at(flow, 0) * before[flow] >= 0);
      REQUIRE(std::abs(table.at(flow, 0)) <= std::abs(before[flow]));
    }
    for (Row place = 0; place < places; ++place) {
      double expected = before[place];
      for (const Amount& entry : by_place[place]) expected += entry.amount * table.at(entry.row, 0);
      REQUIRE(table.at(place, 0) >= 0);
      REQUIRE(std::abs(table.at(place, 0) - expected) < 1e-9);
    }
  }
}

TEST_CASE("hypergeometric draws have their law, and a share of a real count its mean", "[leaping]") {
  Variates variates;
  std::vector<double> counts(4), shares;
  for (int i = 0; i < 20000; ++i) {
    ++counts[static_cast<std::size_t>(draw_hypergeometric(3, 7, 4, variates))];
    shares.push_back(draw_share(2.5, 0.3, variates));
  }
  CHECK(statistics::chi_square(counts, {35, 105, 63, 7}) > 1e-4);
  CHECK(statistics::chi_square(counts, {0.2401, 0.4116, 0.2646, 0.0837}) < 1e-4);  // with replacement
  CHECK(statistics::z_test(shares, 0.75) > 1e-4);
  CHECK(*std::max_element(shares.begin(), shares.end()) == 2.5);
}
