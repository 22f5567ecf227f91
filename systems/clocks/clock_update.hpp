// What happens to a clock, for every driver. Nothing here checks its input, and a law may be stored anywhere.
//
// An age below 0 is an enabling time in the future, and that wait passes in real time whatever the speed. A clock whose
// age is past its law's end fires now, unless its speed or its hazard ratio is 0.
#pragma once

#include <clockrace/components/clock.hpp>
#include <clockrace/systems/laws/law.hpp>

namespace clockrace {

inline double age_at(const Clock& clock, double time) {
  const double elapsed = time - clock.update_time;
  if (elapsed < 0) return elapsed;
  return time == clock.firing_time ? clock.firing_age : clock.age + clock.pace.speed * elapsed;
}

// Whether a clock of this law can still be running at this age.
bool can_reach(const Law& law, double age);

// A clock without a draw, which only ages.
inline Clock undrawn_clock(Pace pace, double now, double age = 0) {
  return {now - age, age < 0 ? now - age : now, age < 0 ? 0 : age, 0, never_time, never_time, pace};
}

// A clock of age 0 and hazard ratio 1, from a finite duration that the caller drew from a law without atoms.
inline Clock drawn_clock(double duration, double now, double speed = 1) {
  return {now, now, 0, 0, duration, speed > 0 ? now + duration / speed : never_time, {speed, 1}, Kept::firing_age};
}

// A clock of age 0 and hazard ratio 1, whose draw from a law without atoms was infinite.
Clock endless_clock(const Law& law, double now, double speed, Variates& variates);

// Starts a clock that has reached `age` without firing, by inversion: it fires once it has met `exponential` units of
// integrated hazard. A larger variate never fires sooner, under any law.
Clock start_clock(const Law& law, Pace pace, double now, double age, double exponential);

// The same for a hazard ratio of 1 and a law without atoms.
Clock start_aged_clock(const Law& law, double speed, double now, double age, Variates& variates);

// The same by the fastest exact method.
inline Clock start_clock(const Law& law, Pace pace, double now, double age, Variates& variates) {
  if (pace.hazard_ratio != 1 || has_atoms(law)) return start_clock(law, pace, now, age, variates.exponential());
  if (age > 0) return start_aged_clock(law, pace.speed, now, age, variates);
  const double duration = draw(law, variates);
  if (duration == never_time) [[unlikely]]
    return endless_clock(law, now - age, pace.speed, variates);
  return drawn_clock(duration, now - age, pace.speed);
}

// The integrated hazard that a drawn clock has yet to meet. Given that it has not fired, this is an Exp(1) variate.
double hazard_left(const Clock& clock, const Law& law, double now);

// Takes a drawn clock across a change of law or pace. It keeps its age and the survival it has left, and draws nothing.
// Pass the same object twice if the law is unchanged.
void carry(Clock& clock, const Law& old_law, const Law& law, Pace pace, double now);

// The same for a change of speed alone, which needs no law.
void change_speed(Clock& clock, double speed, double now);

// Keeps the duration, and goes on from an age that is not past it.
void set_age(Clock& clock, double age, double now);

// Forgets the draw and makes another, given the age. A clock that is tied for this instant stays due.
void redraw(Clock& clock, const Law& law, Pace pace, double now, double exponential);
void redraw(Clock& clock, const Law& law, Pace pace, double now, Variates& variates);

}  // namespace clockrace
