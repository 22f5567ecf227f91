#include <clockrace/systems/clocks/lost_digits.hpp>

#include <clockrace/systems/laws/law.hpp>

#include "catch.hpp"

#include <cmath>

using namespace clockrace;

TEST_CASE("the digits lost at a law's end follow the law") {
  const auto ratio = [](double lost, double half_cell, double power) { return std::pow(lost / half_cell, power); };
  const Law shifted = laws::shifted(laws::gamma(0.03, 1), 1), narrow = laws::shifted(laws::exponential(1e30), 1);
  for (const double u : {0.1, 0.5, 0.9}) {
    CHECK(ratio(lost_digits(shifted, 1, u), 0x1p-53, 0.03) == Approx(u).epsilon(1e-6));
    CHECK(1e30 * lost_digits(narrow, 1, u) == Approx(-std::log1p(-u)));
    CHECK(ratio(lost_digits(laws::beta(1, 0.01), 1, u), -0x1p-54, 0.01) == Approx(u).epsilon(1e-3));
    CHECK(ratio(lost_digits(laws::beta(2, 0.03, 3), 3, u), -0x1p-52, 0.03) == Approx(u).epsilon(1e-3));
    CHECK(ratio(lost_digits(laws::uniform(2, 3), 2, u), 0x1p-52, 1) == Approx(u).epsilon(1e-3));
  }
  CHECK(lost_digits(shifted, 1.5, 0.5) == 0);
  CHECK(lost_digits(laws::gamma(0.01, 1), 0, 0.5) == 0);
  CHECK(lost_digits(laws::empirical({1, 2}), 1, 0.5) == 0);
}
