#include <clockrace/systems/likelihood/spell.hpp>

namespace clockrace {
namespace {

constexpr double impossible = -never_time;

double hazard_to(const Law& law, double age) { return age > 0 ? integrated_hazard(law, age) : 0; }

// For a positive hazard ratio, and ages that are exact.
[[gnu::always_inline]] inline double between_ages(const Law& law, Pace pace, double from, double to, bool fired) {
  const double before = hazard_to(law, from);
  if (std::isinf(before)) return to == from ? 0 : impossible;  // past the law's end it fires at once
  if (!fired) return to > from ? -pace.hazard_ratio * (integrated_hazard(law, to) - before) : 0;
  const double log_pace = pace == Pace{} ? 0 : std::log(pace.speed * pace.hazard_ratio);
  if (pace.hazard_ratio == 1) return log_pace + log_density(law, to) + before;
  const double after = integrated_hazard(law, to);
  // The hazard may underflow early in a law's life, and late in it the sum cancels.
  const double log_hazard = after < 1 ? log_density(law, to) + after : std::log(hazard(law, to));
  return log_pace + log_hazard - pace.hazard_ratio * (after - before);
}

// Rounding may have moved an age to where the density is 0 or infinite, or past the law's end. The density is then the
// mean over the ages that the clock may have had.
[[gnu::noinline]] double over_possible_ages(const Law& law, Pace pace, const Spell& spell, bool fired) {
  const double youngest = std::max(0.0, spell.to - spell.rounding), oldest = spell.to + spell.rounding;
  const double reached = hazard_to(law, youngest);
  if (std::isinf(reached)) return spell.to - spell.from <= spell.rounding ? 0 : impossible;
  const double survived = -pace.hazard_ratio * std::max(0.0, reached - hazard_to(law, spell.from));
  if (!fired) return survived;
  if (spell.rounding == 0 || pace.speed == 0) return impossible;
  const double chance = -std::expm1(-pace.hazard_ratio * (integrated_hazard(law, oldest) - reached));
  return survived + std::log(chance * pace.speed / (oldest - youngest));
}

[[gnu::always_inline]] inline double without_atoms(const Law& law, Pace pace, const Spell& spell, bool fired) {
  const double value = between_ages(law, pace, spell.from, spell.to, fired);
  const bool stands = std::isfinite(value) || (spell.rounding == 0 && !std::isnan(value));
  return stands ? value : over_possible_ages(law, pace, spell, fired);
}

// An age within rounding of an atom is that atom. One at the spell's start is still to come, unless the clock was
// enabled at that age.
[[gnu::noinline]] double with_atoms(const Law& law, Pace pace, const Spell& spell, SpellEnd end) {
  const double rounding = spell.rounding;
  const double start = std::max(spell.from - rounding, spell.first_age > 0 ? spell.first_age + rounding : 0);
  const double before = hazard_to(law, start);
  if (std::isinf(before)) return spell.to - spell.from <= rounding ? 0 : impossible;
  const double short_of = std::max(before, hazard_to(law, spell.to - rounding));
  const double survived = -pace.hazard_ratio * (short_of - before);
  if (end == SpellEnd::cancelled || survived == impossible) return survived;
  const double jump = integrated_hazard(law, spell.to + rounding) - short_of;
  if (end == SpellEnd::outlasted) return survived - pace.hazard_ratio * jump;
  if (jump > 0 && std::isinf(hazard(law, inverse_integrated_hazard(law, short_of + std::min(jump, 1.0) / 2))))
    return survived + std::log(-std::expm1(-pace.hazard_ratio * jump));
  return without_atoms(law, pace, {start, std::max(start, spell.to), rounding}, true);
}

}  // namespace

double spell_log_likelihood(const Law& law, Pace pace, const Spell& spell, SpellEnd end) {
  const bool fired = end == SpellEnd::fired;
  if (pace.hazard_ratio == 0) return fired ? impossible : 0;
  return spell.has_atoms ? with_atoms(law, pace, spell, end) : without_atoms(law, pace, spell, fired);
}

double spell_score(const LawTangent& tangent, Pace pace, Pace slope, MovingAge from, MovingAge to, SpellEnd end) {
  const bool fired = end == SpellEnd::fired;
  if (!fired && to.value <= from.value) return 0;
  double sum = from.value > 0 ? pace.hazard_ratio * integrated_hazard_slope(tangent, from.value, from.slope) : 0;
  if (slope.hazard_ratio != 0)
    sum -= slope.hazard_ratio * (integrated_hazard(tangent.law, to.value) - hazard_to(tangent.law, from.value));
  // The log of a hazard is that of the density, plus the integrated hazard.
  if (const double share = fired - pace.hazard_ratio; share != 0)
    sum += share * integrated_hazard_slope(tangent, to.value, to.slope);
  if (!fired) return sum;
  if (slope != Pace{0, 0}) sum += slope.speed / pace.speed + slope.hazard_ratio / pace.hazard_ratio;
  return sum + log_density_slope(tangent, to.value, to.slope);
}

}  // namespace clockrace
