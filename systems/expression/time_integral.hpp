#pragma once

#include <clockrace/components/formula.hpp>

#include <memory>

namespace clockrace {

class TimeSurvey;

// The integral over time of a formula that uses t, while the rest of the state stands still. The interval is halved
// until no piece can hide a step or a pulse, and each is smooth enough for a quadrature. So the work follows the number
// of the integrand's features, and hardly the length of the interval.
class TimeIntegral {
 public:
  explicit TimeIntegral(const Formula& integrand);

  // To about ten digits. It polls for an interruption.
  double over(double from, double to, State state, std::size_t row) const;

 private:
  std::shared_ptr<const TimeSurvey> survey_;
};

}  // namespace clockrace
