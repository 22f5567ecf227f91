// What a single instance of a transition can do in a given state. Derived values must be up to date.
#pragma once

#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/failure.hpp>

#include <algorithm>

namespace clockrace {

inline bool inputs_present(const Family& family, State state, std::size_t row) {
  return std::all_of(family.arcs.begin(), family.arcs.end(),
                     [&](const Arc& arc) { return state[arc.place[row]] >= arc.need[row]; });
}

inline bool is_enabled(const Family& family, State state, std::size_t row) {
  return inputs_present(family, state, row) && evaluate_or(1, family.guard, state, row) != 0;
}

// As is_enabled, under any method: where counts are real, an input is present while it is above 0.
bool can_fire(const Net& net, Instance instance, State state);

// The hazard as written, which may be negative or NaN; 0 while the instance is not enabled.
double written_hazard(const Family& family, State state, std::size_t row);

struct TieRank {
  double priority, weight;
};

// Throws PathFailure unless both are valid.
TieRank tie_rank(const Net& net, Instance instance, State state);

// The firing after `fired` earlier ones of entry k of `at`; infinity if there is none. Throws PathFailure.
double scheduled_time(const Net& net, Instance instance, std::size_t k, double fired, State state);

// Throws PathFailure if firing would overflow a count.
void require_room_to_fire(const Net& net, Instance instance, State state);

// The formulas that decide whether and when a family fires.
std::vector<const Formula*> timing_formulas(const Family& family);

}  // namespace clockrace
