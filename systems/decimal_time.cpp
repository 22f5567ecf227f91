#include <clockrace/systems/decimal_time.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace clockrace {

namespace {

// Snaps to the decimals that a time of this size has.
double snapped(double value, double time) {
  // Powers of ten are exact up to 1e22, so the quotient below is the double nearest to the decimal.
  static constexpr auto powers = [] {
    std::array<double, 23> p{1};
    for (std::size_t i = 1; i < p.size(); ++i) p[i] = 10 * p[i - 1];
    return p;
  }();
  if (!(time > 1e-21 && time < 1e13)) return value;
  const auto binary_exponent = static_cast<int>(std::bit_cast<std::uint64_t>(time) >> 52) - 1023;
  const int places = 13 - (binary_exponent * 1233 >> 12);  // 1233 / 4096 is log10(2)
  const double scale = powers[places < 22 ? places : 22];
  const double decimal = std::rint(value * scale) / scale;
  return std::abs(decimal - value) <= 0x1p-51 * time ? decimal : value;
}

}  // namespace

double decimal_time(double time) { return snapped(time, time); }

double decimal_difference(double later, double earlier) { return snapped(later - earlier, later); }

}  // namespace clockrace
