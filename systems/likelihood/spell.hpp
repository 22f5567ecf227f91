// The log-likelihood of a spell: a stretch of one clock's life under one law and pace.
//
// From age a to age b, under the law's integrated hazard H and the hazard ratio r, a clock survives with the
// log-probability -r (H(b) - H(a)). If it then fires, the log of its hazard is added, or at an atom of its probability.
#pragma once

#include <clockrace/components/pace.hpp>
#include <clockrace/systems/laws/law_form.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace {

// A clock that is `outlasted` runs through the whole of the spell's last instant, and so survives an atom there.
enum class SpellEnd : std::uint8_t { cancelled, fired, outlasted };

struct Spell {
  double from = 0, to = 0;  // ages
  double rounding = 0;      // how far the rounding of times may have moved them
  double first_age = 0;     // at which the clock was enabled
  bool has_atoms = false;   // its law
};

// The rounding of a clock's age after a further spell, which may add a few units in the last place.
inline double rounding_after(double before, double now, double age, double speed, bool has_atoms) {
  const double rounding = age_rounding(now, age, speed, has_atoms);
  return std::max(before, rounding) + rounding / 32;
}

double spell_log_likelihood(const Law& law, Pace pace, const Spell& spell, SpellEnd end);

// An age, and its derivative by a parameter.
struct MovingAge {
  double value, slope;
};

// The derivative of the log-likelihood, where the pace has the derivative `slope`.
double spell_score(const LawTangent& tangent, Pace pace, Pace slope, MovingAge from, MovingAge to, SpellEnd end);

}  // namespace clockrace
