#include <clockrace/systems/clocks/lost_digits.hpp>

#include <clockrace/systems/laws/law.hpp>

#include <cmath>

namespace clockrace {

namespace {

// The distance is positive from the first age, and negative from the last.
double mass_within(const Law& law, double end, double distance) {
  return distance > 0 ? -std::expm1(-integrated_hazard(law, end + distance)) : survival(law, end + distance);
}

// The durations that round to an end of a law, where the mass within a distance d goes as d^power.
class EndCell {
 public:
  EndCell(const Law& law, double end) : unshifted_(law) {
    const bool is_first = end == first_age(law);
    half_ = (std::nextafter(end, is_first ? never_time : 0.0) - end) / 2;
    unshifted_.shift = 0;
    // Without its shift such a law has all its digits here, however narrow it is.
    is_exact_ = is_first && end == law.shift;
    if (is_exact_) {
      mass_ = mass_within(unshifted_, 0, half_);
      return;
    }
    // Far enough from the end that the law's own rounding does not matter.
    const double near = mass_within(law, end, 0x1p13 * half_), far = mass_within(law, end, 0x1p21 * half_);
    if (near > 0 && far > near) power_ = std::log2(far / near) / 8;
    mass_ = near * std::exp2(-13 * power_);
  }

  bool is_first() const { return half_ > 0; }
  double mass() const { return mass_; }
  // From the end, the signed distance within which this share of the cell's mass lies.
  double distance(double share) const {
    if (!is_exact_) return half_ * std::pow(share, 1 / power_);
    return std::fmin(inverse_integrated_hazard(unshifted_, -std::log1p(-share * mass_)), half_);
  }

 private:
  Law unshifted_;
  double half_ = 0, mass_ = 0, power_ = 1;
  bool is_exact_ = false;
};

}  // namespace

double lost_digits(const Law& law, double duration, double uniform) {
  const bool at_first = duration == first_age(law), at_last = duration == last_age(law);
  if (!(at_first || at_last) || duration == 0 || std::isinf(duration) || has_atoms(law)) return 0;
  return EndCell(law, duration).distance(uniform);
}

double offset_from_end(const Law& law, Clock& clock, double end, double uniform) {
  const bool is_fresh = clock.kept == Kept::firing_age;
  if (is_fresh) clock.kept = Kept::log;
  if (clock.firing_age != end) {
    if (is_fresh) clock.survival = integrated_hazard(law, clock.firing_age);
    return clock.firing_age - end;
  }
  const EndCell cell(law, end);
  if (is_fresh) {
    const double mass = std::max(uniform * cell.mass(), std::numeric_limits<double>::min());
    clock.survival = cell.is_first() ? -std::log1p(-mass) : -std::log(mass);
    return cell.distance(uniform);
  }
  const double integrated = clock.kept == Kept::log ? clock.survival : -std::log(clock.survival);
  const double mass = cell.is_first() ? -std::expm1(-integrated) : std::exp(-integrated);
  return cell.distance(std::fmin(mass / cell.mass(), 1));
}

bool piles_up(const Law& law) {
  const auto is_crowded = [&](double end, double inward) {
    return end > 0 && end < never_time && mass_within(law, end, inward * end) > 1e-6;
  };
  return is_crowded(first_age(law), 0x1p-32) || is_crowded(last_age(law), -0x1p-32);
}

}  // namespace clockrace
