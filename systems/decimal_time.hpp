#pragma once

namespace clockrace {

// The decimal of up to 14 digits that a sum or product of decimals has missed by rounding alone, so that three steps of
// 0.1 are 0.3. Any other time is returned unchanged.
double decimal_time(double time);

}  // namespace clockrace
