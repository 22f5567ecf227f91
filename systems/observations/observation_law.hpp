// The law of an observation, given the numbers that its formulas have in one state.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace {

// Whether its elements are the parts of one draw, and so have one list of values.
bool is_joint(const Observation& observation);
// Whether its values are whole numbers.
bool is_whole(const Observation& observation);

// Each throws PathFailure if the values are out of range. `whole` says whether the net's counts are.

// At an atom or a count, it is the log of the mass.
double log_density(const Observation& observation, std::span<const double> values, double datum, bool whole);
double draw(const Observation& observation, std::span<const double> values, Variates& variates, bool whole);

// The same for a joint one. The parts that are NaN are missing.
double log_joint_mass(const Observation& observation, std::span<const double> values, const double* parts, bool whole);
void draw_parts(const Observation& observation, std::span<const double> values, Variates& variates, bool whole,
                double* parts);

}  // namespace clockrace
