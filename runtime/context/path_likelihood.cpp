#include <clockrace/runtime/context/path_likelihood.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace clockrace::detail {

namespace {

constexpr double impossible = -never_time;

}  // namespace

// An age is a difference of times, so it finds an atom only to within their rounding.
double PathLikelihood::Spell::slack(double time) const {
  return has_atoms ? 0x1p-45 * (std::abs(time) * std::max(1.0, pace.speed) + age) : 0;
}

// The integrated hazard at the spell's start. An atom there is still to come.
double PathLikelihood::Spell::spent(double time) const {
  const double from = age - slack(time);
  return from > 0 ? integrated_hazard(law, from) : 0;
}

// Up to `time`. An atom at that very time counts only if `inclusive`, and if it can be survived.
double PathLikelihood::Spell::log_survival(double time, bool inclusive) const {
  if (time <= begin || !runs()) return 0;
  double reached = inclusive && has_atoms ? integrated_hazard(law, age_at(time) + slack(time)) : never_time;
  if (std::isinf(reached)) reached = integrated_hazard(law, std::max(0.0, age_at(time) - slack(time)));
  return std::isinf(reached) ? impossible : -pace.hazard_ratio * (reached - spent(time));
}

// Of surviving up to `time` and firing then: a density, or at an atom a probability.
double PathLikelihood::Spell::log_firing(double time) const {
  if (time < begin || !runs()) return impossible;
  const double start = spent(time);
  if (std::isinf(start)) return time == begin ? 0 : impossible;  // past the law's end, it fires at once
  double reached = age_at(time);
  if (has_atoms) {
    const double low = reached - slack(time), before = low > 0 ? integrated_hazard(law, low) : 0;
    if (std::isinf(before)) return impossible;
    const double jump = integrated_hazard(law, reached + slack(time)) - before;
    if (jump > 0 && std::isinf(hazard(law, inverse_integrated_hazard(law, before + std::min(jump, 1.0) / 2))))
      return std::log(-std::expm1(-pace.hazard_ratio * jump)) - pace.hazard_ratio * (before - start);
  } else if (reached == 0) {
    reached = 0x1p-55 * std::abs(time);  // a duration that rounded away; the density at 0 may be 0 or infinite
  }
  if (pace.hazard_ratio == 1) return log_density(law, reached) + start + (pace.speed == 1 ? 0 : std::log(pace.speed));
  const double survived = log_survival(time);
  return std::isinf(survived) ? survived : survived + std::log(pace.speed * pace.hazard_ratio * hazard(law, reached));
}

void PathLikelihood::Spell::move_to(double now) {
  age = age_at(now);
  begin = std::max(begin, now);
}

void PathLikelihood::clear() {
  spells_.clear();
  phases_.clear();
  std::fill(totals_.begin(), totals_.end(), 0);
  std::fill(biased_.begin(), biased_.end(), 0);
}

// Whether this spell can end wherever the other can, as far as the ends of their laws show.
bool PathLikelihood::Spell::covers(const Spell& other) const {
  if (!other.runs() || (pace == other.pace && law == other.law)) return true;
  if (!runs() || has_atoms != other.has_atoms) return false;
  if (law.parameters[0] == 0 && exponential_rate(law) && law != other.law) return false;
  const double first = first_age(law), last = last_age(law);
  if (first == 0 && last == never_time && !has_atoms) return true;
  // A speed moves any end or atom that the law has, in time.
  if (pace.speed != other.pace.speed) return false;
  return first <= first_age(other.law) && last_age(other.law) <= last;
}

inline std::span<PathLikelihood::Spell> PathLikelihood::spells_of(std::uint32_t clock) {
  Spell* first = &spells_[clock * sets_];
  return {first, first->is_common ? 1 : sets_};
}

template <class Visit>
void PathLikelihood::for_each_kept(std::uint32_t clock, Visit visit) {
  const std::span<Spell> own = spells_of(clock);
  for (std::size_t set = whole_ ? 0 : 1; set < own.size(); ++set)
    visit(own[set], clock * sets_ + set, totals_[own[0].is_common ? common() : set]);
}

void PathLikelihood::book_survival(std::uint32_t clock, double now) {
  for_each_kept(clock, [&](const Spell& spell, std::size_t, double& total) { total += spell.log_survival(now); });
}

void PathLikelihood::enable(std::uint32_t clock, const Law& law, Pace pace, std::span<const PacedLaw> variants,
                            double now, std::optional<double> enabling_time) {
  const std::size_t first = clock * sets_;
  if (first >= spells_.size()) spells_.resize(first + sets_);
  Spell& sampled = spells_[first];
  const auto has_phase = [](const Law& own) { return own.table && phase_size(own) > 0; };
  // Once the sets have differed, a clock's ages may too.
  const bool is_common = variants.empty() && !has_phase(law) && (sampled.is_common || !sampled.open);
  if (sampled.open) {
    book_survival(clock, now);
    if (std::exchange(sampled.is_common, is_common) && !is_common) std::fill_n(&sampled + 1, sets_ - 1, sampled);
  }
  sampled.is_common = is_common;
  for (std::size_t set = 0; set < (is_common ? 1 : sets_); ++set) {
    Spell& spell = spells_[first + set];
    if (spell.open && !enabling_time) {
      spell.move_to(now);
    } else {
      spell.begin = std::max(now, enabling_time.value_or(now));
      spell.age = spell.begin - enabling_time.value_or(now);
    }
    spell.pace = variants.empty() ? pace : variants[set].pace;
    spell.open = true;
    if (is_common && !whole_) return;
    const Law& own = variants.empty() ? law : variants[set].law;
    if (has_phase(own)) {
      spell.law = phases_.enter_gap(first + set, own);
    } else {
      phases_.leave_gap(first + set);
      spell.law = own;
    }
    spell.has_atoms = has_atoms(spell.law);
    if (set > 0 && !variants.empty() && !sampled.covers(spell)) biased_[set] = 1;
  }
}

void PathLikelihood::set_pace(std::uint32_t clock, Pace pace, double now) {
  book_survival(clock, now);
  for (Spell& spell : spells_of(clock)) {
    spell.move_to(now);
    spell.pace = pace;
  }
}

void PathLikelihood::disable(std::uint32_t clock, double now) {
  book_survival(clock, now);
  for (Spell& spell : spells_of(clock)) spell.open = false;
}

void PathLikelihood::fire(std::uint32_t clock, double now, int mark) {
  for_each_kept(clock, [&](const Spell& spell, std::size_t i, double& total) {
    const double term = spell.log_firing(now);
    total += term;
    if (phases_.in_gap(i) && term > impossible) total += phases_.observe(i, spell.age_at(now), mark);
  });
  for (Spell& spell : spells_of(clock)) spell.open = false;
}

void PathLikelihood::forget(std::uint32_t clock) {
  for (std::size_t set = 0; set < sets(); ++set) phases_.forget(clock * sets() + set);
}

double PathLikelihood::total(std::size_t set, double horizon) const {
  double sum = totals_[set];
  for (std::size_t i = set % sets_; i < spells_.size(); i += sets_)
    if (spells_[i].open && spells_[i].is_common == (set == common())) sum += spells_[i].log_survival(horizon, true);
  return sum;
}

double PathLikelihood::step(std::uint32_t clock, double now, double time) const {
  double sum = 0;
  for (std::size_t i = 0; i < spells_.size(); i += sets()) {
    const Spell& spell = spells_[i];
    if (!spell.open) continue;
    const double term = i == clock * sets() ? spell.log_firing(time) : spell.log_survival(time);
    if (term == impossible) return impossible;
    sum += term - spell.log_survival(now);
  }
  return sum;
}

}  // namespace clockrace::detail
