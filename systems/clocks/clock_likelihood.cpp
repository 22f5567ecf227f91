#include <clockrace/systems/clocks/clock_likelihood.hpp>

#include <clockrace/systems/clocks/clock_update.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/laws/arrivals.hpp>

#include <algorithm>

namespace clockrace {
namespace {

// Whether each instance needs a reading of its own.
bool has_history(const ClockView& view) {
  return (view.uses() & uses::changing) || view.law.form->carries_phase() ||
         (view.law.form->has_tables() && (view.law.uses & uses::row));
}

// Whether a clock's entry is a function of its age that is smooth in all but a few places.
bool can_tabulate(const ClockView& view) {
  return !has_history(view) && !view.law.form->has_tables() && !view.law.form->can_tie();
}

bool is_constant(const ClockView& view) { return !(view.uses() & ~uses::tuned); }

// Tables for numbers that are not constant must pay for themselves within one replicate.
constexpr std::uint32_t clocks_before_tables = 2048;

std::array<Law*, 3> laws_in(LawTangent& tangent) { return {&tangent.law, &tangent.below, &tangent.above}; }

}  // namespace

bool ClockLikelihood::reset(const Net& net) {
  if (!net_) {
    net_ = &net;
    for (const Family& family : net.families) {
      const auto first = static_cast<std::uint32_t>(readings_.size()),
                 views = static_cast<std::uint32_t>(family.views.size());
      const bool own = std::any_of(family.views.begin(), family.views.end(), has_history);
      families_.push_back({first, own ? views : 0});
      most_views_ = std::max<std::size_t>(most_views_, views);
      readings_.resize(first + std::size_t{views} * (own ? family.rows : 1));
    }
  }
  for (Reading& reading : readings_) reading.row = none;
  impossible_ = {};
  return most_views_ > 0;
}

bool ClockLikelihood::is_timeless(const Net& net) {
  const auto timeless = [](const ClockView& view) { return is_constant(view) && !has_history(view); };
  return std::all_of(net.families.begin(), net.families.end(), [&](const Family& family) {
    return std::all_of(family.views.begin(), family.views.end(), timeless);
  });
}

ClockLikelihood::Reading& ClockLikelihood::slot_for(Instance instance, std::size_t view) {
  const FamilyReadings& own = families_[instance.family];
  return readings_[own.first + std::size_t{instance.row} * own.stride + view];
}

[[gnu::always_inline]] inline ClockLikelihood::Reading& ClockLikelihood::reading(Instance instance, std::size_t view,
                                                                                 State state) {
  Reading& found = slot_for(instance, view);
  const ClockView& numbers = net_->families[instance.family].views[view];
  if (found.row == none || (found.row != instance.row && (numbers.uses() & uses::row)))
    read(instance, numbers, state, found);
  return found;
}

// The law's values, the speed and the ratio; then the slopes of all those.
void ClockLikelihood::read_numbers(const ClockView& view, State state, std::uint32_t row) {
  numbers_.clear();
  for (const Formula& value : view.law.values) numbers_.push_back(evaluate(value, state, row));
  for (const Formula* value : {&view.speed, &view.hazard_ratio}) numbers_.push_back(evaluate_or(1, *value, state, row));
  for (const Formula& slope : view.slopes) numbers_.push_back(evaluate(slope, state, row));
}

void ClockLikelihood::read(Instance instance, const ClockView& view, State state, Reading& reading) {
  read_numbers(view, state, instance.row);
  const bool first = reading.row == none, process = view.law.form->carries_phase();
  reading.row = instance.row;
  if ((first || numbers_ != reading.numbers) && can_tabulate(view) && families_[instance.family].stride == 0 &&
      net_->shortcuts.has(Shortcut::age_tables))
    reading.untabled = is_constant(view) ? 0 : clocks_before_tables;
  if (numbers_ != reading.numbers) {
    reading.tables.clear();
    const std::size_t size = view.law.values.size();
    const std::span<const double> all(numbers_);
    reading.pace = {all[size], all[size + 1]};
    if (!view.slopes.empty()) reading.pace_slope = {all[2 * size + 2], all[2 * size + 3]};
    if (!(reading.pace.speed >= 0 && reading.pace.hazard_ratio >= 0))
      fail_value(*net_, instance, reading.pace.speed >= 0 ? "hazard_ratio" : "speed",
                 std::min(all[size], all[size + 1]), "at least 0");
    try {
      if (!view.slopes.empty()) {
        reading.made = view.law.form->tangent(all.first(size), all.subspan(size + 2, size));
      } else if (reading.numbers.empty() || !std::equal(all.begin(), all.begin() + size, reading.numbers.begin())) {
        reading.made.law = view.law.form->make(all.first(size));
      }
    } catch (const InputError& fault) {
      throw blame(*net_, instance, {Status::bad_value, fault.what()});
    }
    reading.numbers = numbers_;
    if (!process) reading.now = reading.made;
  }
  if (!process || !first) return;
  reading.now = reading.made;
  for (std::size_t k = 0; k < (reading.made.step > 0 ? 3 : 1); ++k) {
    const Law& law = *laws_in(reading.made)[k];
    reading.phases[k].resize(phase_size(law));
    start_phase(law, reading.phases[k]);
    *laws_in(reading.now)[k] = gap_law(law, reading.phases[k]);
  }
}

// Moves the phases on, and returns what the mark adds if the model reads it.
double ClockLikelihood::pass_arrival(const Family& family, const ClockView& view, Reading& reading, double gap,
                                     State state) const {
  std::array<double, 3> marks{};
  for (std::size_t k = 0; k < (reading.made.step > 0 ? 3 : 1); ++k) {
    const Law& law = *laws_in(reading.made)[k];
    marks[k] =
        observe_arrival(law, reading.phases[k], gap, family.reads_mark ? static_cast<int>(state[slot::mark]) : 0);
    *laws_in(reading.now)[k] = gap_law(law, reading.phases[k]);
  }
  return view.slopes.empty() ? marks[0] : reading.made.step > 0 ? (marks[2] - marks[1]) / reading.made.step : 0;
}

// NaN unless a table has the entry.
[[gnu::always_inline]] inline double ClockLikelihood::tabled(const ClockView& view, Reading& reading, double ran,
                                                             Ending ending) {
  if (reading.untabled > 0) {
    if (reading.untabled != none) --reading.untabled;
    return NAN;
  }
  if (reading.tables.empty()) [[unlikely]]
    reading.tables.resize(2);
  return reading.tables[ending == fired].at(ran, [&](double time) -> double {
    const MovingAge age{time * reading.pace.speed, time * reading.pace_slope.speed};
    if (!(age.value > first_age(reading.now.law) && age.value < last_age(reading.now.law))) return NAN;
    return view.slopes.empty() ? spell_log_likelihood(reading.now.law, reading.pace, {0, age.value}, ending)
                               : spell_score(reading.now, reading.pace, reading.pace_slope, {0, 0}, age, ending);
  });
}

void ClockLikelihood::accrue(Instance instance, std::size_t which, Position& position, State state, Ending ending) {
  const ClockView& view = net_->families[instance.family].views[which];
  Reading& numbers = reading(instance, which, state);
  const double ran = state[slot::time] - position.since;
  const double entry = position == Position{position.since} ? tabled(view, numbers, ran, ending) : NAN;
  if (std::isnan(entry)) return add_spell(instance, view, numbers, position, ran, state, ending);
  position = {state[slot::time], ran * numbers.pace.speed, ran * numbers.pace_slope.speed};
  state[net_->first_functional + view.functional] += view.sign * entry;
}

void ClockLikelihood::add_spell(Instance instance, const ClockView& view, Reading& numbers, Position& position,
                                double elapsed, State state, Ending ending) {
  const Family& family = net_->families[instance.family];
  const double now = state[slot::time];
  // A wait for an enabling time in the future passes in real time.
  const double waited = std::clamp(-position.age, 0.0, elapsed), ran = elapsed - waited;
  const MovingAge from{std::max(position.age + waited, position.seen), position.age_slope};
  position.since = now;
  position.age += waited + ran * numbers.pace.speed;
  position.age_slope += ran * numbers.pace_slope.speed;
  const bool atoms = has_atoms(numbers.now.law);
  position.rounding = rounding_after(position.rounding, now, position.age, numbers.pace.speed, atoms);
  // A repeated clock that lost a tie fires at the very age that it had reached.
  const bool level = position.age < from.value && from.value - position.age <= position.rounding;
  const MovingAge to{level ? from.value : position.age, position.age_slope};
  // A clock that stays may fire at its law's very end, and falls silent only then.
  const double leeway = ending == fired ? -position.rounding : position.rounding;
  const bool silent = can_outlive_law(family, instance.row) && !can_reach(numbers.now.law, from.value + leeway);
  double entry = 0;
  if (to.value < from.value || silent) {
    entry = ending == fired && view.slopes.empty() ? -infinity : 0;
  } else if (!view.slopes.empty()) {
    entry = spell_score(numbers.now, numbers.pace, numbers.pace_slope, from, to, ending);
  } else {
    const Spell spell{from.value, to.value, position.rounding, position.first_age, atoms};
    entry = spell_log_likelihood(numbers.now.law, numbers.pace, spell, ending);
  }
  if (ending == fired && entry > -infinity && view.law.form->carries_phase())
    entry += pass_arrival(family, view, numbers, to.value, state);
  if (entry == -infinity && impossible_.family == none) impossible_ = instance;
  state[net_->first_functional + view.functional] += view.sign * entry;
}

void ClockLikelihood::start(Instance instance, std::uint32_t clock, State state, double age) {
  if (positions_.size() < (clock + 1) * most_views_) positions_.resize((clock + 1) * most_views_);
  for (std::size_t view = 0; view < net_->families[instance.family].views.size(); ++view) {
    reading(instance, view, state);
    positions_[clock * most_views_ + view] = {.since = state[slot::time], .age = age, .first_age = age};
  }
}

void ClockLikelihood::resume(Instance instance, std::uint32_t clock, State state) {
  const Family& family = net_->families[instance.family];
  for (std::size_t view = 0; view < family.views.size(); ++view) {
    Position& position = positions_[clock * most_views_ + view];
    position.since = state[slot::time];
    if (family.memory.rewinds()) position = {position.since, 0, 0, std::max(position.seen, position.age)};
  }
}

void ClockLikelihood::end(Instance instance, std::uint32_t clock, State state, Ending ending) {
  for (std::size_t view = 0; view < net_->families[instance.family].views.size(); ++view)
    accrue(instance, view, positions_[clock * most_views_ + view], state, ending);
}

void ClockLikelihood::add_whole_spell(Instance instance, State state, double ran, Ending ending) {
  std::size_t which = 0;
  for (const ClockView& view : net_->families[instance.family].views) {
    Reading& numbers = reading(instance, which++, state);
    if (const double entry = tabled(view, numbers, ran, ending); !std::isnan(entry)) {
      state[net_->first_functional + view.functional] += view.sign * entry;
    } else {
      Position position;
      add_spell(instance, view, numbers, position, ran, state, ending);
    }
  }
}

bool ClockLikelihood::changed(Instance instance, State state) {
  const std::vector<ClockView>& views = net_->families[instance.family].views;
  for (std::size_t view = 0; view < views.size(); ++view) {
    const Reading& old = reading(instance, view, state);
    read_numbers(views[view], state, instance.row);
    if (numbers_ != old.numbers) return true;
  }
  return false;
}

void ClockLikelihood::retune(Instance instance, State state) {
  const std::vector<ClockView>& views = net_->families[instance.family].views;
  for (std::size_t view = 0; view < views.size(); ++view) read(instance, views[view], state, slot_for(instance, view));
}

bool ClockLikelihood::alike(std::uint32_t x, std::uint32_t y) const {
  return positions_[x * most_views_] == positions_[y * most_views_];
}

}  // namespace clockrace
