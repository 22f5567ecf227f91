// Streams, variates and the vector forms of the elementary functions, on every instruction set.
#include <clockrace/systems/lanes/lane_table.hpp>
#include <clockrace/systems/random.hpp>
#include <clockrace/systems/variates.hpp>

#include <map>
#include <numbers>
#include <random>
#include <set>

#include "instruction_sets.hpp"
#include "statistics.hpp"

using namespace clockrace;

namespace {

using Values = std::vector<double>;

// The uniforms of the first lane, from this state.
Values lane_uniforms(const Stream& stream, std::size_t lanes, std::size_t count) {
  const RowLayout layout{5};
  LaneTable table(layout);
  table.reset(lanes);
  for (Row word = 0; word < 4; ++word) table.at(word, 0) = std::bit_cast<double>(stream[word]);
  Values values(count);
  for (double& value : values) {
    table.kernels().draw_uniform(0, 4, table.rows());
    value = table.at(4, 0);
  }
  return values;
}

Values vector_form(Op op, const Values& a, const Values& b) {
  const RowLayout layout{3};
  LaneTable table(layout);
  table.reset(8);
  Values values;
  for (std::size_t i = 0; i < a.size(); ++i) {
    table.at(0, i % 8) = a[i];
    table.at(1, i % 8) = b[i];
    table.run({{op, false, 2, 0, 1}});
    values.push_back(table.at(2, i % 8));
  }
  return values;
}

Values evenly(double low, double high) {
  std::mt19937_64 dice(1);
  Values values(4000);
  for (double& value : values) value = low + (high - low) * to_uniform(dice());
  return values;
}

Values exponentials_of(Values values) {
  for (double& value : values) value = std::exp(value);
  return values;
}

// In units of 2^-52 of the exact value, or of `floor` where that is larger.
template <class Exact>
double worst_error(Op op, const Values& a, const Values& b, Exact exact, double floor = 1e-300) {
  const Values values = vector_form(op, a, b);
  double worst = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double wanted = exact(a[i], b[i]);
    if (values[i] == wanted || (std::isnan(values[i]) && std::isnan(wanted))) continue;
    const double error = std::abs(values[i] - wanted) / std::max(std::abs(wanted), floor) * 0x1p52;
    worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
  }
  return worst;
}

}  // namespace

TEST_CASE("Philox gives what numpy.random.Philox gives") {
  constexpr std::uint64_t ones = ~std::uint64_t{0};
  CHECK(philox({0, 0, 0, 0}, {0, 0}) ==
        Stream{0x16554d9eca36314c, 0xdb20fe9d672d0fdc, 0xd7e772cee186176b, 0x7e68b68aec7ba23b});
  CHECK(philox({ones, ones, ones, ones}, {ones, ones}) ==
        Stream{0x87b092c3013fe90b, 0x438c3c67be8d0224, 0x9cc7d7c69cd777b6, 0xa09caebf594f0ba0});
  CHECK(philox({0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0, 0x082efa98ec4e6c89},
               {0x452821e638d01377, 0xbe5466cf34e90c6c}) ==
        Stream{0xa528f45403e61d95, 0x38c72dbd566e9788, 0xa5a1610e72fd18b5, 0x57bd43b5e52b7fe6});
}

TEST_CASE("every part of a stream's address matters") {
  std::set<Stream> streams;
  for (std::uint64_t n = 0; n < 64; ++n)
    streams.insert(
        derive_stream({n & 1, n >> 1 & 1, n >> 2 & 1}, static_cast<Purpose>(n >> 3 & 1), n >> 4 & 1, n >> 5));
  CHECK(streams.size() == 64);
}

TEST_CASE("the lanes step xoshiro256+") {
  Values wanted;
  for (const std::uint64_t bits : Stream{5, 211106232532999, 211106635186183, 9223759065350669058U})
    wanted.push_back(to_uniform(bits));
  on_every_instruction_set([&](const std::string&) {
    for (const std::size_t lanes : {1, 4, 64}) {
      const Values values = lane_uniforms({1, 2, 3, 4}, lanes, 10);
      CHECK(Values(values.begin(), values.begin() + 4) == wanted);
      CHECK(values[9] == to_uniform(3466914240207415127U));
    }
  });
}

TEST_CASE("a uniform is never 0 or 1") {
  CHECK(to_uniform(0) == 0x1p-53);
  CHECK(to_uniform(~std::uint64_t{0}) == 1 - 0x1p-53);
  on_every_instruction_set([](const std::string&) {
    CHECK(lane_uniforms({0, 1, 1, 0}, 8, 1)[0] == 0x1p-53);
    CHECK(lane_uniforms({0, 1, 1, ~std::uint64_t{0}}, 8, 1)[0] == 1 - 0x1p-53);
  });
}

TEST_CASE("variates are accurate functions of their uniforms, and the same on AVX2 and AVX-512") {
  std::map<std::string, Values> all;
  on_every_instruction_set([&](const std::string& set) {
    Values u(16000), exponential(u.size()), log_exponential(u.size()), normal(u.size());
    Variates().uniforms(u);
    Variates().exponentials(exponential);
    Variates().log_exponentials(log_exponential);
    Variates().normals(normal);
    double worst_log = 0, worst_log_log = 0, worst_normal = 0;
    for (std::size_t i = 0; i < u.size(); ++i) {
      worst_log = std::max(worst_log, std::abs(exponential[i] / -std::log(u[i]) - 1));
      worst_log_log = std::max(worst_log_log, std::abs(log_exponential[i] - std::log(-std::log(u[i]))));
      // Values i and i + 8 of a batch are a pair.
      const std::size_t first = i & ~std::size_t{8};
      const double radius = std::sqrt(-2 * std::log(u[first])), angle = 2 * std::numbers::pi * (u[first + 8] - 0.5);
      worst_normal = std::max(worst_normal, std::abs(normal[i] - radius * (i & 8 ? std::sin(angle) : std::cos(angle))));
    }
    CHECK(worst_log < 4 * 0x1p-52);
    CHECK(worst_log_log < 1e-14);
    CHECK(worst_normal < 2e-14);
    CHECK(statistics::ks_uniform(u) > 1e-3);
    CHECK(statistics::ks(normal, [](double x) { return std::erfc(-x / std::sqrt(2)) / 2; }) > 1e-3);
    all[set] = normal;
    all[set].insert(all[set].end(), log_exponential.begin(), log_exponential.end());
  });
  if (all.contains("avx512")) CHECK((all["avx512"] == all["avx2"]));
}

TEST_CASE("the vector forms of exp, log, sin, cos and ^ are accurate for every double") {
  const auto exp = [](double x, double) { return std::exp(x); };
  const auto log = [](double x, double) { return std::log(x); };
  const auto sin = [](double x, double) { return std::sin(x); };
  const auto cos = [](double x, double) { return std::cos(x); };
  const auto pow = [](double x, double y) { return std::pow(x, y); };
  const Values special{0.0, -0.0, 1,    -1,   2,     -3,     0.5,      5e-324,    1e-310,
                       709, 711,  -720, -800, 1e308, -1e308, HUGE_VAL, -HUGE_VAL, NAN};
  const Values wide = evenly(-750, 750), small = evenly(-4, 4), angles = evenly(-1e5, 1e5);
  on_every_instruction_set([&](const std::string&) {
    for (const Values& x : {special, wide, small}) CHECK(worst_error(Op::exp, x, x, exp) <= 2);
    for (const Values& x : {special, exponentials_of(wide), evenly(0.999, 1.001)})
      CHECK(worst_error(Op::log, x, x, log) <= 4);
    for (const Values& x : {special, small, angles}) {
      CHECK(worst_error(Op::sin, x, x, sin, 1) <= 4);
      CHECK(worst_error(Op::cos, x, x, cos, 1) <= 4);
    }
    CHECK(worst_error(Op::power, exponentials_of(small), {small.rbegin(), small.rend()}, pow) <= 64);
    for (const double y : special) CHECK(worst_error(Op::power, special, Values(special.size(), y), pow) <= 2000);
  });
}
