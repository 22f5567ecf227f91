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

PathLikelihood::PathLikelihood(std::shared_ptr<const ParameterSets> parameters, bool whole)
    : parameters_(std::move(parameters)),
      sets_(parameters_->usual()),
      given_(parameters_->given()),
      whole_(whole),
      totals_(given_ + 1),
      scores_(parameters_->scores()),
      terms_(parameters_->size()),
      biased_(parameters_->size()) {}

void PathLikelihood::clear() {
  if (parameters_) sets_ = parameters_->usual();
  spells_.clear();
  phases_.clear();
  std::fill(totals_.begin(), totals_.end(), 0);
  std::fill(scores_.begin(), scores_.end(), 0);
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

// The spells so far have no use for the further sets, and their ages in those are the sampled ones.
void PathLikelihood::use_all_sets() {
  const std::size_t all = parameters_->size();
  std::vector<Spell> spells;
  for (const Spell* first = spells_.data(); first != spells_.data() + spells_.size(); first += sets_) {
    spells.insert(spells.end(), first, first + sets_);
    Spell stand_in = *first;
    stand_in.in_range = false;
    spells.insert(spells.end(), all - sets_, stand_in);
  }
  spells_ = std::move(spells);
  sets_ = all;
}

// Of one clock's terms, which are by set. Only a side that is out of range reads the sampled term.
double PathLikelihood::slope(const Spell* spells, const double* terms, std::size_t score) const {
  LadderSlope slope(parameters_->value(score));
  for (const auto& [up, rise, fall] : parameters_->ladder(score)) {
    if (up >= sets_) continue;
    const bool rises = spells[up].in_range, falls = spells[up + 1].in_range;
    if (rises || falls) slope.add(terms[rises ? up : 0], terms[falls ? up + 1 : 0], rises * rise + falls * fall);
  }
  return slope.value();
}

template <class Term>
void PathLikelihood::book(std::uint32_t clock, Term term) {
  const std::span<Spell> own = spells_of(clock);
  if (own[0].is_common) {
    if (whole_) totals_[common()] += term(own[0], 0);
    return;
  }
  const bool needs_sampled = whole_ || sets_ > parameters_->usual();
  for (std::size_t set = needs_sampled ? 0 : 1; set < sets_; ++set) terms_[set] = term(own[set], set);
  for (std::size_t set = 0; whole_ && set < given_; ++set) totals_[set] += terms_[set];
  for (std::size_t score = 0; score < scores_.size(); ++score)
    scores_[score] += slope(own.data(), terms_.data(), score);
}

void PathLikelihood::book_survival(std::uint32_t clock, double now) {
  book(clock, [&](const Spell& spell, std::size_t) { return spell.log_survival(now); });
}

void PathLikelihood::enable(std::uint32_t clock, const Law& law, Pace pace, std::span<const Variant> variants,
                            double now, std::optional<double> enabling_time) {
  const auto has_phase = [](const Law& own) { return own.table && phase_size(own) > 0; };
  if (sets_ < parameters_->size() && (variants.size() > sets_ || has_phase(law))) use_all_sets();
  const std::size_t first = clock * sets_;
  if (first >= spells_.size()) spells_.resize(first + sets_);
  Spell& sampled = spells_[first];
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
    spell.in_range = variants.empty() || variants[set].in_range;
    if (is_common && !whole_) return;
    const Law& own = variants.empty() ? law : variants[set].law;
    if (has_phase(own)) {
      spell.law = phases_.enter_gap(phase_of(clock, set), own);
    } else {
      phases_.leave_gap(phase_of(clock, set));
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
  book(clock, [&](const Spell& spell, std::size_t set) {
    const double term = spell.log_firing(now);
    const std::size_t phase = phase_of(clock, set);
    return phases_.in_gap(phase) && term > impossible ? term + phases_.observe(phase, spell.age_at(now), mark) : term;
  });
  for (Spell& spell : spells_of(clock)) spell.open = false;
}

void PathLikelihood::forget(std::uint32_t clock) {
  for (std::size_t set = 0; set < sets(); ++set) phases_.forget(phase_of(clock, set));
}

double PathLikelihood::total(std::size_t set, double horizon) const {
  double sum = totals_[set];
  for (std::size_t i = set % given_; i < spells_.size(); i += sets_)
    if (spells_[i].open && spells_[i].is_common == (set == common())) sum += spells_[i].log_survival(horizon, true);
  return sum;
}

double PathLikelihood::score(std::size_t which, double horizon) const {
  double sum = scores_[which];
  std::vector<double> terms(sets_);
  for (std::size_t first = 0; first < spells_.size(); first += sets_) {
    if (!spells_[first].open || spells_[first].is_common) continue;
    for (std::size_t set = 0; set < sets_; ++set) terms[set] = spells_[first + set].log_survival(horizon, true);
    sum += slope(&spells_[first], terms.data(), which);
  }
  return sum;
}

bool PathLikelihood::score_is_biased(std::size_t which) const {
  return std::ranges::any_of(parameters_->ladder(which),
                             [&](const ScoreStep& step) { return biased(step.up) || biased(step.up + 1); });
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
