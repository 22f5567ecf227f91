// Races between continuous laws whose draws pile up at an end other than 0, where a double cannot tell them apart.
#pragma once

#include <clockrace/components/law.hpp>

namespace clockrace {

// What rounding took from a drawn duration that equals its law's first or last age, drawn by a uniform variate. It is
// to be added to the fine time `start + duration`. It is 0 for any other duration, and for a law with atoms.
//
// Durations that only lie near the end can still round to one firing time, so they need that fine time too.
double lost_digits(const Law& law, double duration, double uniform);

}  // namespace clockrace
