#include <clockrace/runtime/context/path_likelihood.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace::detail {

namespace {

constexpr double impossible = -never_time;

}  // namespace

inline double PathLikelihood::OpenSpell::log_likelihood(double time, SpellEnd end) const {
  if (end != SpellEnd::fired && (time <= begin || !runs())) return 0;
  if (time < begin || !runs()) return impossible;
  const double reached = age_at(time);
  const Spell spell{age, reached, rounding_after(rounding, time, reached, pace.speed, has_atoms), first_age, has_atoms};
  return spell_log_likelihood(law, pace, spell, end);
}

// An atom at the horizon counts only if it can be survived.
double PathLikelihood::OpenSpell::log_survival_through(double horizon) const {
  const double through = log_likelihood(horizon, SpellEnd::outlasted);
  return through > impossible ? through : log_likelihood(horizon);
}

void PathLikelihood::OpenSpell::move_to(double now) {
  age = age_at(now);
  begin = std::max(begin, now);
  rounding = rounding_after(rounding, now, age, pace.speed, has_atoms);
}

inline void PathLikelihood::OpenSpell::begin_at(double now, std::optional<double> enabling_time) {
  if (open) move_to(now);
  if (open && !enabling_time) return;
  begin = std::max(now, enabling_time.value_or(now));
  const double given = begin - enabling_time.value_or(now);
  // A clock that is told the age that it has may still be due at an atom there.
  if (!open || std::abs(given - age) > rounding) first_age = given;
  age = given;
  rounding = 0;
  open = true;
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
bool PathLikelihood::OpenSpell::covers(const OpenSpell& other) const {
  if (!other.runs() || (pace == other.pace && law == other.law)) return true;
  if (!runs() || has_atoms != other.has_atoms) return false;
  if (law.parameters[0] == 0 && exponential_rate(law) && law != other.law) return false;
  const double first = clockrace::first_age(law), last = last_age(law);
  if (first == 0 && last == never_time && !has_atoms) return true;
  // A speed moves any end or atom that the law has, in time.
  if (pace.speed != other.pace.speed) return false;
  return first <= clockrace::first_age(other.law) && last_age(other.law) <= last;
}

inline std::span<PathLikelihood::OpenSpell> PathLikelihood::spells_of(std::uint32_t clock) {
  OpenSpell* first = &spells_[clock * sets_];
  return {first, first->is_common ? 1 : sets_};
}

// The spells so far have no use for the further sets, and their ages in those are the sampled ones.
void PathLikelihood::use_all_sets() {
  const std::size_t all = parameters_->size();
  std::vector<OpenSpell> spells;
  for (const OpenSpell* first = spells_.data(); first != spells_.data() + spells_.size(); first += sets_) {
    spells.insert(spells.end(), first, first + sets_);
    OpenSpell stand_in = *first;
    stand_in.in_range = false;
    spells.insert(spells.end(), all - sets_, stand_in);
  }
  spells_ = std::move(spells);
  sets_ = all;
}

// Of one clock's terms, which are by set. Only a side that is out of range reads the sampled term.
double PathLikelihood::slope(const OpenSpell* spells, const double* terms, std::size_t score) const {
  LadderSlope slope(parameters_->value(score));
  for (const auto& [up, rise, fall] : parameters_->ladder(score)) {
    if (up >= sets_) continue;
    const bool rises = spells[up].in_range, falls = spells[up + 1].in_range;
    if (rises || falls) slope.add(terms[rises ? up : 0], terms[falls ? up + 1 : 0], rises * rise + falls * fall);
  }
  return slope.value();
}

template <class Term>
void PathLikelihood::add_terms(std::uint32_t clock, Term term) {
  const std::span<OpenSpell> own = spells_of(clock);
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
  add_terms(clock, [&](const OpenSpell& spell, std::size_t) { return spell.log_likelihood(now); });
}

void PathLikelihood::enable(std::uint32_t clock, const Law& law, Pace pace, std::span<const Variant> variants,
                            double now, std::optional<double> enabling_time) {
  const auto has_phase = [](const Law& own) { return own.table && phase_size(own) > 0; };
  if (sets_ < parameters_->size() && (variants.size() > sets_ || has_phase(law))) use_all_sets();
  const std::size_t first = clock * sets_;
  if (first >= spells_.size()) spells_.resize(first + sets_);
  OpenSpell& sampled = spells_[first];
  // Once the sets have differed, a clock's ages may too.
  const bool is_common = variants.empty() && !has_phase(law) && (sampled.is_common || !sampled.open);
  if (sampled.open) {
    book_survival(clock, now);
    if (sampled.is_common && !is_common) {
      sampled.is_common = false;
      std::fill_n(&sampled + 1, sets_ - 1, sampled);
    }
  }
  sampled.is_common = is_common;
  for (std::size_t set = 0; set < (is_common ? 1 : sets_); ++set) {
    OpenSpell& spell = spells_[first + set];
    spell.begin_at(now, enabling_time);
    spell.pace = variants.empty() ? pace : variants[set].pace;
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
  for (OpenSpell& spell : spells_of(clock)) {
    spell.move_to(now);
    spell.pace = pace;
  }
}

void PathLikelihood::disable(std::uint32_t clock, double now) {
  book_survival(clock, now);
  for (OpenSpell& spell : spells_of(clock)) spell.open = false;
}

void PathLikelihood::fire(std::uint32_t clock, double now, int mark) {
  add_terms(clock, [&](const OpenSpell& spell, std::size_t set) {
    const double term = spell.log_likelihood(now, SpellEnd::fired);
    const std::size_t phase = phase_of(clock, set);
    return phases_.in_gap(phase) && term > impossible ? term + phases_.observe(phase, spell.age_at(now), mark) : term;
  });
  for (OpenSpell& spell : spells_of(clock)) spell.open = false;
}

void PathLikelihood::forget(std::uint32_t clock) {
  for (std::size_t set = 0; set < sets(); ++set) phases_.forget(phase_of(clock, set));
}

double PathLikelihood::total(std::size_t set, double horizon) const {
  double sum = totals_[set];
  for (std::size_t i = set % given_; i < spells_.size(); i += sets_)
    if (spells_[i].open && spells_[i].is_common == (set == common())) sum += spells_[i].log_survival_through(horizon);
  return sum;
}

double PathLikelihood::score(std::size_t which, double horizon) const {
  double sum = scores_[which];
  std::vector<double> terms(sets_);
  for (std::size_t first = 0; first < spells_.size(); first += sets_) {
    if (!spells_[first].open || spells_[first].is_common) continue;
    for (std::size_t set = 0; set < sets_; ++set) terms[set] = spells_[first + set].log_survival_through(horizon);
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
    const OpenSpell& spell = spells_[i];
    if (!spell.open) continue;
    const double term = i == clock * sets() ? spell.log_likelihood(time, SpellEnd::fired) : spell.log_likelihood(time);
    if (term == impossible) return impossible;
    sum += term - spell.log_likelihood(now);
  }
  return sum;
}

}  // namespace clockrace::detail
