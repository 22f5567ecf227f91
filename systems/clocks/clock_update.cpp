#include <clockrace/systems/clocks/clock_update.hpp>

#include <clockrace/systems/time/decimal_time.hpp>

#include <algorithm>
#include <cassert>
#include <cmath>

namespace clockrace {

namespace {

// Below these, a survival is nearly out of range, and a variate over a hazard ratio may overflow.
constexpr double least_survival = 1e-200, least_ratio = 1e-290;

// The survival that a clock has left, in the space in which it was cheapest to work out.
struct Left {
  Space space;
  double value;

  double linear() const { return space == Space::linear ? value : std::exp(-value); }
  double log() const { return space == Space::log ? value : -std::log(value); }
};

bool is_due(const Clock& clock, double now) { return clock.firing_time <= now; }

// The age up to which the law is spent. An atom that is due now is not spent until the clock fires. Any other atom at
// this age has been survived, even if rounding leaves the age just short of it.
double spent_age(const Clock& clock, double now) {
  const double age = age_at(clock, now);
  if (!clock.can_tie || age < 0) return age;
  const double before_firing = std::nextafter(clock.firing_age, -1.0);
  const double rounding = age_rounding(now, age, clock.pace.speed, true);
  return is_due(clock, now) ? before_firing : std::min(std::nextafter(age + rounding, never_time), before_firing);
}

void bring_up_to_date(Clock& clock, double now) {
  if (now <= clock.update_time) return;
  const bool snap = clock.can_tie && !is_due(clock, now);
  clock.age = age_at(clock, now);
  clock.update_time = now;
  // An age is a difference of times and has their rounding errors, which must not add up over many changes.
  if (snap && clock.age > 0) clock.age = decimal_time(now + clock.age) - now;
}

void schedule(Clock& clock) {
  if (clock.pace.speed == 0) {
    clock.firing_time = never_time;
    return;
  }
  const double time = clock.update_time + (clock.firing_age - clock.age) / clock.pace.speed;
  clock.firing_time = std::max(clock.update_time, clock.can_tie ? decimal_time(time) : time);
}

Left survival_left(const Clock& clock, const Law& law, double age) {
  assert(clock.kept != Kept::undrawn);
  if (clock.kept == Kept::unspent) return {Space::log, clock.survival};
  if (clock.kept == Kept::linear) {
    const double reached = age < 0 ? 1 : survival(law, age);
    return {Space::linear, reached > clock.survival ? clock.survival / reached : 1};
  }
  double target = clock.survival;
  if (clock.kept == Kept::firing_age) {
    target = integrated_hazard(law, clock.firing_age);
    // A draw can round to the law's very end.
    if (std::isinf(target)) target = integrated_hazard(law, std::nextafter(clock.firing_age, 0.0));
  }
  const double reached = age < 0 ? 0 : integrated_hazard(law, age);
  return {Space::log, reached < target ? clock.pace.hazard_ratio * (target - reached) : 0};
}

// Finds where the law, from `spent` on, uses up what is left. At 0 nothing is spent, not even an atom there.
void aim(Clock& clock, const Law& law, double spent, Left left) {
  const double ratio = clock.pace.hazard_ratio;
  clock.can_tie = has_atoms(law);
  const bool linear = ratio == 1 && space(law) == Space::linear;
  const double target = linear ? left.linear() * (spent > 0 ? survival(law, spent) : 1) : 0;
  if (target > least_survival) {
    clock.kept = Kept::linear;
    clock.survival = target;
    clock.firing_age = inverse_survival(law, target);
  } else if (ratio < least_ratio) {
    clock.kept = Kept::unspent;
    clock.survival = left.log();
    clock.firing_age = never_time;
  } else {
    const double reached = spent > 0 ? integrated_hazard(law, spent) : 0;
    const bool ended = std::isinf(reached);
    // Past the law's end the draw is kept whole, in case the law changes again before the clock can fire.
    clock.kept = ended ? Kept::unspent : Kept::log;
    clock.survival = ended ? left.log() : reached + left.log() / ratio;
    clock.firing_age = ended ? clock.age : inverse_integrated_hazard(law, clock.survival);
  }
  clock.firing_age = std::max(clock.firing_age, clock.age);
  schedule(clock);
}

// Aims a running clock anew. Where it can, one with atoms goes on counting from its last change of speed, so that its
// firing time stays the decimal that it was however often this is done.
void aim_again(Clock& clock, const Law& law, Pace pace, double spent, Left left, double now) {
  if (!clock.can_tie || pace.speed != clock.pace.speed || !can_reach(law, spent)) bring_up_to_date(clock, now);
  clock.pace = pace;
  aim(clock, law, spent, left);
  clock.firing_time = std::max(clock.firing_time, now);
}

double exponential_from(double exponential) { return exponential; }
double exponential_from(Variates& variates) { return variates.exponential(); }

template <class Source>
void redraw_from(Clock& clock, const Law& law, Pace pace, double now, Source& source) {
  if (clock.can_tie && is_due(clock, now) && pace.speed > 0 && pace.hazard_ratio > 0 &&
      std::isinf(hazard(law, clock.firing_age))) {
    change_speed(clock, pace.speed, now);
    clock.pace = pace;
    clock.kept = Kept::unspent;
    clock.survival = exponential_from(source);
    return;
  }
  if (clock.can_tie && now >= clock.update_time && !is_due(clock, now))
    return aim_again(clock, law, pace, spent_age(clock, now), {Space::log, exponential_from(source)}, now);
  bring_up_to_date(clock, now);
  const double enabling_time = clock.enabling_time;
  clock = start_clock(law, pace, clock.update_time, clock.age, source);
  clock.enabling_time = enabling_time;
}

}  // namespace

bool can_reach(const Law& law, double age) { return age <= 0 || age < last_age(law); }

Clock endless_clock(const Law& law, double now, double speed, Variates& variates) {
  Clock clock = undrawn_clock({speed, 1}, now);
  clock.kept = Kept::log;
  clock.survival = integrated_hazard(law, std::numeric_limits<double>::max()) + variates.exponential();
  return clock;
}

Clock start_clock(const Law& law, Pace pace, double now, double age, double exponential) {
  Clock clock = undrawn_clock(pace, now, age);
  aim(clock, law, clock.age, {Space::log, exponential});
  return clock;
}

// A plain draw that passes the age has the law given the age, and costs far less than an inversion under most laws.
Clock start_aged_clock(const Law& law, double speed, double now, double age, Variates& variates) {
  constexpr int tries = 4;
  for (int k = 0; k < tries; ++k) {
    const double duration = draw(law, variates);
    if (duration <= age) continue;
    Clock clock = duration < never_time ? drawn_clock(duration, now, speed) : endless_clock(law, now, speed, variates);
    set_age(clock, age, now);
    return clock;
  }
  return start_clock(law, {speed, 1}, now, age, variates.exponential());
}

double hazard_left(const Clock& clock, const Law& law, double now) {
  return survival_left(clock, law, spent_age(clock, now)).log();
}

void carry(Clock& clock, const Law& old_law, const Law& law, Pace pace, double now) {
  if (pace.hazard_ratio == clock.pace.hazard_ratio && (&law == &old_law || law == old_law))
    return change_speed(clock, pace.speed, now);
  const double spent = spent_age(clock, now);
  aim_again(clock, law, pace, spent, survival_left(clock, old_law, spent), now);
}

void change_speed(Clock& clock, double speed, double now) {
  if (speed == clock.pace.speed) return;
  bring_up_to_date(clock, now);
  clock.pace.speed = speed;
  schedule(clock);
}

void set_age(Clock& clock, double age, double now) {
  clock.enabling_time = now - age;
  clock.update_time = now;
  clock.age = age;
  schedule(clock);
}

void redraw(Clock& clock, const Law& law, Pace pace, double now, double exponential) {
  redraw_from(clock, law, pace, now, exponential);
}

void redraw(Clock& clock, const Law& law, Pace pace, double now, Variates& variates) {
  redraw_from(clock, law, pace, now, variates);
}

}  // namespace clockrace
