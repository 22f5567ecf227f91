#include <clockrace/systems/laws/counts.hpp>
#include <clockrace/systems/leaping/kernels.hpp>
#include <clockrace/systems/leaping/overdraft.hpp>
#include <clockrace/systems/leaping/quantiles.hpp>
#include <clockrace/systems/ode/stepper.hpp>
#include <clockrace/systems/random.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include <boost/math/special_functions/erf.hpp>

#include <random>

#include "catch.hpp"
#include "statistics.hpp"

using namespace clockrace;

namespace {

using Pass = void (*)(FiringRows, Row, LaneTable&);

// draws[replicate][leap * rows + row], from tables of the given width.
std::vector<std::vector<double>> draws(Pass pass, const std::vector<double>& means, std::size_t replicates,
                                       std::size_t leaps, std::size_t lanes = 64) {
  const FiringRows rows{4, static_cast<Row>(means.size())};
  const RowLayout layout{4 + rows.count};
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
double poisson_fit(const std::vector<double>& sample, double mean) {
  const double low = std::max(0.0, std::floor(mean - 3 * std::sqrt(mean))),
               high = std::ceil(mean + 3 * std::sqrt(mean));
  std::vector<double> counts(static_cast<std::size_t>(high - low) + 1), weights;
  for (const double x : sample) ++counts[static_cast<std::size_t>(std::clamp(x, low, high) - low)];
  double below = 0;
  for (double k = low; k <= high; ++k) {
    const double up_to = k < high ? boost::math::gamma_q(k + 1, mean) : 1;
    weights.push_back(up_to - std::exchange(below, up_to));
  }
  return statistics::chi_square(counts, weights);
}

const std::vector<double> means{0.003, 0.2, 1, 3.7, 8, 11.99, 12, 12.6, 17.3, 40.5, 250, 3000.25, 0, 1e7, 1e11, 4e15};

}  // namespace

TEST_CASE("vector Poisson draws have the Poisson law at every mean", "[leaping]") {
  const auto all = draws(draw_poissons, means, 64, 1500);
  for (std::size_t row = 0; row < means.size(); ++row) {
    const double mean = means[row];
    std::vector<double> sample = of_row(all, row);
    CAPTURE(mean);
    if (mean == 0) {
      CHECK(sample == std::vector<double>(sample.size()));
    } else if (mean < 1e4) {
      CHECK(poisson_fit(sample, mean) > 1e-4);
      CHECK(poisson_fit(sample, mean + 0.05 * std::sqrt(mean)) < 1e-4);
    } else {
      for (double& x : sample) x = std::erfc((mean - x) / std::sqrt(2 * mean)) / 2;
      CHECK(statistics::ks_uniform(sample) > 1e-4);
    }
  }
}

TEST_CASE("the Poisson expansion keeps to its error bound, and the quantile decides rightly", "[leaping]") {
  for (double mean = 12; mean < 3000; mean *= 1.07) {
    const double s = std::sqrt(mean);
    for (double k = std::max(1.0, std::floor(mean - 9 * s)); k < mean + 12 * s; k += std::ceil(s / 8)) {
      // The count passes from k - 1 to k at this normal value.
      const double below = boost::math::gamma_q(k, mean), above = boost::math::gamma_p(k, mean);
      const double w =
          std::sqrt(2.0) * (k < mean ? -boost::math::erfc_inv(2 * below) : boost::math::erfc_inv(2 * above));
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

TEST_CASE("the rows of one leap are uncorrelated", "[leaping]") {
  const std::vector<double> mixed{5, 5, 50, 50, 5, 50, 5, 50, 5, 50, 5, 50, 50, 5, 50, 5};
  for (const Pass pass : {draw_poissons, draw_gaussians}) {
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
  for (const Pass pass : {draw_poissons, draw_gaussians}) {
    const auto expected = draws(pass, means, 64, 50);
    for (const std::string& set : instruction_sets()) {
      if (set == "portable" && set != best) continue;
      use_instruction_set(set);
      for (const std::size_t lanes : {1, 2, 16, 32, 64}) CHECK((draws(pass, means, 64, 50, lanes) == expected));
    }
    use_instruction_set(best);
  }
}

TEST_CASE("reducing firings leaves no debt, undoes only what fired, and keeps the books", "[leaping]") {
  constexpr Row places = 5, flows = 16;
  std::mt19937 random(1);
  Variates variates;
  for (int trial = 0; trial < 400; ++trial) {
    LeapLedger ledger{.may_owe = std::vector<bool>(places), .first_firing = places, .whole = trial % 2 == 0};
    std::vector<std::vector<Amount>> by_account(places);
    const RowLayout layout{places + flows};
    LaneTable table(layout);
    table.reset(1);
    for (Row flow = places; flow < layout.count; ++flow) {
      const Row from = random() % places, to = (from + 1 + random() % (places - 1)) % places;
      const std::vector<Amount> line{{from, -1.0 - random() % 2}, {to, 1.0 + random() % 2}};
      ledger.by_firing.add_line(line);
      for (const Amount& change : line) by_account[change.row].push_back({flow, change.amount});
      table.at(flow, 0) = ledger.whole ? random() % 200 : random() % 200 / 7.0 - 5;
    }
    for (Row place = 0; place < places; ++place) {
      ledger.accounts.push_back(place);
      ledger.by_account.add_line(by_account[place]);
      table.at(place, 0) = random() % 6;
    }
    const std::vector<double> before(table.rows(), table.rows() + layout.count);
    std::vector<Overdraft> overdrafts;
    std::vector<std::uint32_t> owing;
    post(ledger, 1e9, table, overdrafts);
    for (const Overdraft& overdraft : overdrafts)
      reduce_firings(ledger, overdraft.account, table.state(0), variates, owing);
    for (Row flow = places; flow < layout.count; ++flow) {
      REQUIRE(table.at(flow, 0) * before[flow] >= 0);
      REQUIRE(std::abs(table.at(flow, 0)) <= std::abs(before[flow]));
    }
    for (Row place = 0; place < places; ++place) {
      double expected = before[place];
      for (const Amount& entry : by_account[place]) expected += entry.amount * table.at(entry.row, 0);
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

TEST_CASE("the explicit and the implicit ODE step have the orders 5 and 4", "[leaping]") {
  // y' = -y^2, so y = 1 / (1 + t).
  struct Decay : OdeFluxes {
    double value = 0;
    const double* fluxes(const double* y) override { return &(value = y[0] * y[0]); }
    const double* partials(const double* y) override { return &(value = 2 * y[0]); }
  } decay;
  const OdeShape shape{1, 1, {{0, 0, -1}}, {0, 1}, {0}};
  for (const bool implicit : {false, true}) {
    OdeStepper stepper(shape, decay);
    stepper.restart();
    if (implicit) {
      const double explicit_growth = stepper.growth(0.1);
      while (stepper.growth(0.1) == explicit_growth) stepper.account(1);
    }
    const auto error = [&](int steps) {
      stepper.values()[0] = 1;
      stepper.moved();
      for (int k = 0; k < steps; ++k) {
        stepper.attempt(1.0 / steps);
        stepper.accept();
      }
      return std::abs(stepper.values()[0] - 0.5);
    };
    CHECK(std::abs(std::log2(error(64) / error(128)) - (implicit ? 4 : 5)) < 0.5);
  }
}
