#include <clockrace/systems/time/decimal_time.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace clockrace {

namespace {

// Snaps to the nearest decimal with as many places as a time of this size has in `digits` digits, if it is within
// `tolerance` times that time.
double snapped(double value, double time, int digits = 14, double tolerance = 0x1p-51) {
  // Powers of ten are exact up to 1e22, so the quotient below is the double nearest to the decimal.
  static constexpr auto powers = [] {
    std::array<double, 23> p{1};
    for (std::size_t i = 1; i < p.size(); ++i) p[i] = 10 * p[i - 1];
    return p;
  }();
  if (!(time > 1e-21 && time < 1e13)) return value;
  const auto binary_exponent = static_cast<int>(std::bit_cast<std::uint64_t>(time) >> 52) - 1023;
  const int places = digits - 1 - (binary_exponent * 1233 >> 12);  // 1233 / 4096 is log10(2)
  const double scale = powers[places < 22 ? places : 22];
  const double decimal = std::rint(value * scale) / scale;
  const std::array choices{value, decimal};  // a branch could not be predicted
  return choices[std::abs(decimal - value) <= tolerance * time];
}

}  // namespace

double decimal_time(double time) { return snapped(time, time); }

double decimal_difference(double later, double earlier) { return snapped(later - earlier, later); }

double decimal_wait(double now, double since) {
  return snapped(decimal_difference(now, since), now, 13, instant_length);
}

}  // namespace clockrace
