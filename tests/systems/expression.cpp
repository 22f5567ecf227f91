// Expressions: folding, interval bounds, derivatives, series and decimal times.
#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/derivative.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include "catch.hpp"
#include "random_formulas.hpp"

using namespace clockrace;

namespace {

constexpr std::uint32_t slots = RandomFormulas::slots;

// Whether every part of the formula is finite, and small enough that rounding does not decide its sine.
bool is_ordinary(const Formula& formula, State state) {
  for (Formula part = formula; !part.empty(); part.nodes.pop_back())
    if (!(std::abs(evaluate(part, state)) < 1e6)) return false;
  return true;
}

}  // namespace

TEST_CASE("a graph folds constants and shares common parts") {
  Graph g;
  const NodeId x = g.load(0, 0, uses::marking), y = g.load(0, 1, uses::time);
  CHECK(g.value_of(g.make(Op::power, g.constant(2), g.make(Op::add, g.constant(1), g.constant(2)))) == 8.0);
  CHECK(g.make(Op::multiply, x, y) == g.make(Op::multiply, y, x));
  CHECK(g.make(Op::add, g.make(Op::multiply, x, g.constant(1)), g.make(Op::multiply, y, g.constant(0))) == x);
  CHECK(g.make(Op::select, g.constant(0), x, y) == y);
  const Formula power = g.extract(g.make(Op::power, g.make(Op::add, x, y), g.constant(-5)));
  std::array<double, 2> values{0.5, 1.5};
  CHECK(evaluate(power, {values.data()}) == 1.0 / 32);
  CHECK(power.uses() == (uses::marking | uses::time));
}

TEST_CASE("bounds contain the values") {
  RandomFormulas random;
  std::size_t finite = 0;
  for (int n = 0; n < 20000; ++n) {
    const Formula formula = random.next();
    // The slots, then their lower and their upper ends. Slot 0 is known not to be negative.
    Graph g;
    const Bounds bounds = add_bounds(g, formula, [&](const Node& leaf) {
      return Bounds{g.load(0, leaf.b + slots, leaf.uses), g.load(0, leaf.b + 2 * slots, leaf.uses), leaf.b == 0};
    });
    std::array<double, 3 * slots> values{};
    const State state{values.data()};
    for (std::uint32_t s = 0; s < slots; ++s) {
      state[slots + s] = s == 0 ? std::abs(random.number()) : random.number();
      state[2 * slots + s] = state[slots + s] + std::abs(random.number()) / (n % 2 ? 1 : 8);
    }
    const double low = evaluate(g.extract(bounds.low), state), high = evaluate(g.extract(bounds.high), state);
    finite += std::isfinite(high - low);
    for (int point = 0; point < 6; ++point) {
      for (std::uint32_t s = 0; s < slots; ++s)
        state[s] =
            std::clamp(state[slots + s] + std::abs(random.number()) / 2 - 0.3, state[slots + s], state[2 * slots + s]);
      const double value = evaluate(formula, state), slack = 1e-9 * (1 + std::abs(value));
      if (!(value < low - slack || value > high + slack || (bounds.non_negative && value < 0))) continue;
      INFO("formula " << n << " is " << value << ", outside [" << low << ", " << high << "]");
      CHECK_FALSE(is_ordinary(formula, state));
    }
  }
  CHECK(finite > 12000);
}

TEST_CASE("derivatives match differences") {
  RandomFormulas random;
  std::size_t compared = 0;
  for (int n = 0; n < 5000; ++n) {
    const Formula formula = random.next();
    Graph g;
    const Formula slope = g.extract(
        add_derivative(g, formula, [&](const Node& leaf) { return std::optional(g.constant(leaf.b == 0 ? 1 : 0)); }));
    std::array<double, slots> values{random.number() + 0.01234, random.number() + 0.02345, random.number() + 0.03456};
    const auto shifted = [&](double step) {
      std::array<double, slots> moved = values;
      moved[0] += step;
      return evaluate(formula, {moved.data()});
    };
    const double left = (shifted(0) - shifted(-1e-6)) * 1e6, right = (shifted(1e-6) - shifted(0)) * 1e6;
    if (!is_ordinary(formula, {values.data()}) || !(std::abs(left - right) < 1e-3)) continue;
    INFO("formula " << n);
    compared += left != 0;
    if (const double value = evaluate(slope, {values.data()}); value != Approx(left).margin(2e-3).epsilon(1e-3))
      FAIL_CHECK("the slope is " << value << ", not " << left);
  }
  CHECK(compared > 500);
}

TEST_CASE("a series holds its ends, or comes round with its period") {
  Series series{{1, 2, 4}, {10, 20, 0}};
  const auto values = [&](std::vector<double> times) {
    for (double& time : times) time = series_value(series, time);
    return times;
  };
  CHECK(values({0, 1, 1.5, 2, 4, 9}) == std::vector<double>{10, 10, 10, 20, 0, 0});
  series.linear = true;
  CHECK(values({0, 1.5, 3, 9}) == std::vector<double>{10, 15, 10, 0});
  series.period = 5;
  CHECK(values({0, 5, 6, 6.5, 503}) == std::vector<double>{5, 5, 10, 15, 10});
  CHECK(series_range(series, 3, 5) == std::pair(0.0, 10.0));
  CHECK(series_range(series, 5, 7.5) == std::pair(5.0, 20.0));
}

TEST_CASE("sums of decimals are decimals, and other times are left alone") {
  for (const double scale : {1e1, 1e3, 1e7}) {
    double time = 0;
    std::size_t wrong = 0;
    for (int k = 1; k <= 20000; ++k) {
      time = decimal_time(time + 7 / scale);
      wrong += time != 7 * k / scale || decimal_time(k * (7 / scale)) != time;
      wrong += decimal_difference(time, 7 * (k - 1) / scale) != 7 / scale;
    }
    CHECK(wrong == 0);
  }
  for (const double time : {0.0, 1.0 / 3, std::sqrt(2.0), 1e-300, 1e300, HUGE_VAL}) CHECK(decimal_time(time) == time);
}

TEST_CASE("a periodic series steps at the decimals that the user means") {
  const Series series{{0, 0.1, 0.3}, {0, 1, 3}, false, 0.4};
  std::size_t wrong = 0;
  for (int k = 0; k < 4000; ++k) wrong += series_value(series, k / 10.0) != (k % 4 == 2 ? 1 : k % 4);
  CHECK(wrong == 0);
}
