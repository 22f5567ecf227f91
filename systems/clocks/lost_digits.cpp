#include <clockrace/systems/clocks/lost_digits.hpp>

#include <clockrace/systems/laws/law.hpp>

#include <cmath>

namespace clockrace {

namespace {

double mass_before(const Law& law, double age) { return -std::expm1(-integrated_hazard(law, age)); }

// Near an end, the mass within a distance d goes as d^power. `cell` is the step from the end to the next double inside.
double power_at(const Law& law, double end, double cell) {
  const auto mass_within = [&](double d) { return d > 0 ? mass_before(law, end + d) : survival(law, end + d); };
  // Far enough from the end that the law's own rounding does not matter.
  const double power = std::log2(mass_within(0x1p20 * cell) / mass_within(0x1p12 * cell)) / 8;
  return power > 0 && std::isfinite(power) ? power : 1;
}

}  // namespace

double lost_digits(const Law& law, double duration, double uniform) {
  const bool at_first = duration == first_age(law), at_last = duration == last_age(law);
  if (at_first == at_last || duration == 0 || std::isinf(duration) || has_atoms(law)) return 0;
  const double cell = std::nextafter(duration, at_first ? 2 * duration : 0.0) - duration;
  if (at_first && duration == law.shift) {
    // Without its shift the law has all its digits here, however narrow it is.
    Law unshifted = law;
    unshifted.shift = 0;
    const double lost = inverse_integrated_hazard(unshifted, -std::log1p(-uniform * mass_before(unshifted, cell / 2)));
    return std::fmin(lost, cell / 2);
  }
  return cell / 2 * std::pow(uniform, 1 / power_at(law, duration, cell));
}

}  // namespace clockrace
