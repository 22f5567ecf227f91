#pragma once

namespace clockrace {

// The decimal of up to 14 digits that a sum or product of decimals has missed by rounding alone, so that three steps of
// 0.1 are 0.3. Any other time is returned unchanged.
double decimal_time(double time);

// The same for `later - earlier`, whose rounding errors are those of the two times: 100.3 - 100.1 is 0.2.
double decimal_difference(double later, double earlier);

// The same for a wait that may have begun at a random time, and is known only to within an instant.
double decimal_wait(double now, double since);

// Times up to this one are the same instant. Sums of decimals that start from a random time are not decimals, so only
// rounding tells t + 0.1 + 0.2 from t + 0.3.
inline double end_of_instant(double time) { return time * (1 + 0x1p-46); }

}  // namespace clockrace
