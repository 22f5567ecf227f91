#include <clockrace/systems/likelihood/age_table.hpp>

#include <cmath>
#include <random>

#include "catch.hpp"

using clockrace::AgeTable;

TEST_CASE("an age table gives a function to 12 digits, or else declines") {
  const auto smooth = [](double age) { return std::pow(age, 1.7) + std::log1p(age); };
  const auto bent = [](double age) { return 1 + std::abs(age - 2.03); };
  const auto cut = [](double age) { return age < 2.03 ? age : -HUGE_VAL; };
  AgeTable tables[3];
  std::mt19937_64 dice(1);
  double worst = 0;
  int declined = 0;
  for (int k = 0; k < 20000; ++k) {
    const double age = std::exp(std::uniform_real_distribution<>(-20, 20)(dice));
    const double error = std::abs(tables[0].at(age, smooth) / smooth(age) - 1), other = tables[1].at(age, bent);
    worst = std::fmax(std::fmax(worst, error), std::abs(other / bent(age) - 1));
    declined += std::isnan(error) + (std::isnan(other) != (age >= 2 && age < 2.125));
  }
  CHECK(worst < 1e-12);
  CHECK(declined == 0);
  CHECK(tables[2].at(1.9, cut) == Approx(1.9));
  for (const double age : {0.0, 2.01, 3.0, 1e300, HUGE_VAL}) CHECK(std::isnan(tables[2].at(age, cut)));
}
