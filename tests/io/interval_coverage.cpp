// An interval that is given covers the truth, and one that can be trusted is given.
#include <clockrace/io/report/intervals.hpp>

#include <random>

#include "catch.hpp"

using namespace clockrace;

namespace {

struct Draw {
  double value, weight = 1;
};
using DrawSource = std::function<Draw(std::mt19937_64&)>;

constexpr int studies = 400;

// Shares of all the studies. `plain_misses` is of those in which mean +- 2 se misses.
struct Record {
  double given = 0, misses = 0, plain_misses = 0;
};

Record study(const DrawSource& source, std::size_t replicates, Support support, double truth) {
  std::mt19937_64 random(1);
  Intervals intervals;
  Record record;
  for (int i = 0; i < studies; ++i) {
    Batch batch{replicates, 1};
    for (std::size_t row = 0; row < replicates; ++row) {
      const Draw draw = source(random);
      batch.values.push_back(draw.value);
      if (support == Support::weighted) batch.weights.push_back(draw.weight);
    }
    const CellMoments moments = moments_of({1, replicates, [&](const Sample::Visit& visit) { visit(batch); }})[0];
    const Estimate estimate = intervals.of(moments, support);
    REQUIRE(std::isnan(estimate.low) == (estimate.doubt != Doubt::none));
    record.given += (estimate.doubt == Doubt::none) / double{studies};
    record.misses += (estimate.low > truth || estimate.high < truth) / double{studies};
    record.plain_misses += (std::abs(moments.mean - truth) > 2 * moments.error) / double{studies};
  }
  return record;
}

// 5%, and three standard errors of that share.
constexpr double most_misses = 0.083;

double poisson(std::mt19937_64& random, double mean) { return std::poisson_distribution<int>(mean)(random); }

// A function of a Poisson count of mean 20, sampled at another mean.
DrawSource proposed(double mean, const std::function<double(double)>& of) {
  return [=](std::mt19937_64& random) {
    const double count = poisson(random, mean);
    return Draw{of(count), std::exp(count * std::log(20 / mean) + mean - 20)};
  };
}

double poisson_tail(double mean, int from) {
  double tail = 0;
  for (int k = from; k < from + 200; ++k) tail += std::exp(k * std::log(mean) - mean - std::lgamma(k + 1));
  return tail;
}

}  // namespace

TEST_CASE("a share always has an interval, which covers", "[intervals]") {
  const double chance = GENERATE(1e-6, 0.002, 0.006, 0.02, 0.5, 0.997);
  const std::size_t replicates = GENERATE(3, 500);
  CAPTURE(chance, replicates);
  const DrawSource coin = [&](auto& random) { return Draw{std::bernoulli_distribution(chance)(random) ? 1.0 : 0.0}; };
  const Record record = study(coin, replicates, Support::binary, chance);
  CHECK(record.given == Approx(1));
  CHECK(record.misses < most_misses);
  if (chance == 0.002) CHECK(record.plain_misses > 0.25);
  if (chance == 0.5 && replicates == 500) CHECK(record.misses > 0.015);
}

TEST_CASE("a mean that rests on a few replicates has no interval that misses", "[intervals]") {
  const double hits = GENERATE(0.5, 3, 10, 20, 40, 150);
  CAPTURE(hits);
  const double rate = hits / 500;
  const DrawSource cost = [&](auto& random) {
    return Draw{poisson(random, rate) * std::exponential_distribution(0.01)(random)};
  };
  const DrawSource survivors = [&](auto& random) { return Draw{1000 - poisson(random, rate)}; };
  const Record plain = study(cost, 500, Support::real, 100 * rate);
  for (const double sign : {1, -1}) {
    const DrawSource shifted = [&](auto& random) { return Draw{50 + sign * cost(random).value}; };
    CHECK(study(shifted, 500, Support::real, 50 + sign * 100 * rate).given == plain.given);
  }
  for (const Record& record : {plain, study(survivors, 500, Support::whole, 1000 - rate)}) {
    CHECK(record.misses < most_misses);
    if (hits <= 3) CHECK(record.plain_misses > 0.15);
    if (hits == 150) CHECK(record.given > 0.99);
  }
}

TEST_CASE("ordinary samples keep their intervals, however small", "[intervals]") {
  const std::size_t replicates = GENERATE(2, 5, 20, 100);
  const Record normal =
      study([](auto& random) { return Draw{std::normal_distribution()(random)}; }, replicates, Support::real, 0);
  CHECK(normal.given > 0.99);
  CHECK(normal.misses == Approx(0.05).margin(most_misses - 0.05));
  CHECK(study([](auto& random) { return Draw{std::exponential_distribution()(random)}; }, replicates, Support::real, 1)
            .given > 0.9);
}

TEST_CASE("degenerate weights give no interval that misses", "[intervals]") {
  const double mean = GENERATE(1e-6, 8.0, 12.0, 18.0, 24.0, 29.0, 36.0, 100.0);
  CAPTURE(mean);
  const Record record = study(proposed(mean, [](double count) { return count + 1; }), 500, Support::weighted, 21);
  CHECK(record.misses < most_misses);
  if (mean == 18 || mean == 24) CHECK(record.given > 0.95);
  if (mean < 10 || mean == 100) CHECK(record.plain_misses > 0.5);
}

TEST_CASE("a good proposal for a rare event has an interval, though its weights are degenerate", "[intervals]") {
  const DrawSource event = proposed(60, [](double count) { return count >= 60; });
  const Record record = study(event, 2000, Support::weighted, poisson_tail(20, 60));
  CHECK(record.given > 0.95);
  CHECK(record.misses < most_misses);
}

TEST_CASE("tiny weights and undefined values leave an interval that covers", "[intervals]") {
  const DrawSource tiny = [](auto& random) {
    return std::bernoulli_distribution()(random) ? Draw{1, 1e-200} : Draw{0, 2};
  };
  const DrawSource above_twenty = proposed(23, [](double count) { return count > 20 ? count : NAN; });
  for (const Record& record :
       {study(tiny, 500, Support::weighted, 0.5e-200),
        study(above_twenty, 500, Support::weighted, 20 * poisson_tail(20, 20) / poisson_tail(20, 21))}) {
    CHECK(record.given > 0.95);
    CHECK(record.misses == Approx(0.05).margin(most_misses - 0.05));
  }
}
