#pragma once

#include <clockrace/components/formula.hpp>

#include <span>

namespace clockrace {

// The integral over time of a formula that uses t, while the rest of the state stands still. Interval bounds find its
// steps and narrow pulses, which a quadrature alone would miss.
class TimeIntegral {
 public:
  explicit TimeIntegral(const Formula& integrand);

  // The state's time is put back afterwards.
  double over(double from, double to, State state, std::size_t row) const;

 private:
  struct Search {
    double tolerance = 0;  // the error allowed to each piece; it grows with the largest area seen
    int dead_ends = 0;     // pieces in a row that may hold a break, and were split no further
  };

  double piece(double from, double to, State state, std::size_t row, int depth, Search& search) const;

  Formula integrand_;
  Formula spread_;  // the width of its bounds over the window
  Formula breaks_;  // not 0 if a condition, floor or series may change its course within the window
};

}  // namespace clockrace
