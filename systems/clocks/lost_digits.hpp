// Races between continuous laws whose draws pile up at an end other than 0, where a double cannot tell them apart.
#pragma once

#include <clockrace/components/clock.hpp>
#include <clockrace/components/law.hpp>

namespace clockrace {

// What rounding took from a drawn duration that equals its law's first or last age, drawn by a uniform variate. It is
// to be added to the fine time `start + duration`. It is 0 for any other duration, and for a law with atoms.
//
// Durations that only lie near the end can still round to one firing time, so they need that fine time too.
double lost_digits(const Law& law, double duration, double uniform);

// The age by which a drawn clock's firing misses this end of its law, with any lost digits. They follow from the
// clock's survival, so they are right under any hazard ratio and across changes. A clock that has no survival yet is
// given one.
double offset_from_end(const Law& law, Clock& clock, double end, double uniform);

// Whether more than a millionth of a continuous law's draws lie within 2^-32 of an end other than 0, relative to it.
bool piles_up(const Law& law);

}  // namespace clockrace
