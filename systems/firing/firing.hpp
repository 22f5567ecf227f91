// What a single instance of a transition can do in a given state. Derived values must be up to date.
#pragma once

#include <clockrace/components/clock.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/messages/failure.hpp>

#include <algorithm>

namespace clockrace {

inline bool inputs_present(const Family& family, State state, std::size_t row) {
  bool present = true;
  for (const Arc& arc : family.arcs) present &= state[arc.place[row]] >= arc.need[row];
  return present;
}

inline bool is_enabled(const Family& family, State state, std::size_t row) {
  return inputs_present(family, state, row) && evaluate_or(1, family.guard, state, row) != 0;
}

// Where counts are real, an input is present while it is above 0.
inline bool is_present(const Net& net, const Arc& arc, State state, std::size_t row) {
  const double tokens = state[arc.place[row]];
  return net.whole_counts() ? tokens >= arc.need[row] : arc.need[row] == 0 || tokens > 0;
}

// As is_enabled, under any method.
bool can_fire(const Net& net, Instance instance, State state);

// Whether a delay's token stays in its place when its clock fires.
inline bool keeps_token(const Family& delay, std::size_t row) {
  return delay.per == none || delay.arcs[delay.per].change[row] >= 0;
}

// Whether its clocks fall silent at the law's end, where others fire.
inline bool can_outlive_law(const Family& delay, std::size_t row) {
  return delay.memory.has_token_age && keeps_token(delay, row);
}

// The hazard as written, which may be negative or NaN; 0 while the instance is not enabled.
double written_hazard(const Family& family, State state, std::size_t row);

// A delay's speed and hazard ratio. Throws PathFailure unless both are valid.
Pace pace_of(const Net& net, Instance instance, State state);

struct TieRank {
  double priority, weight;
};

// Throws PathFailure unless both are valid.
TieRank tie_rank(const Net& net, Instance instance, State state);

// Throws PathFailure if firing would overflow a count.
void require_room_to_fire(const Net& net, Instance instance, State state);

// The formulas that decide whether and when a family fires.
std::vector<const Formula*> timing_formulas(const Family& family);
// Those that say what it puts in functionals.
std::vector<const Formula*> functional_formulas(const Family& family);

}  // namespace clockrace
