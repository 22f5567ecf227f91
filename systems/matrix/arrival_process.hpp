// A stream of arrivals for C++ users, and the descriptors of matrix laws.
#pragma once

#include <clockrace/systems/laws/arrivals.hpp>

namespace clockrace {

// Of the stationary process, before any truncation or shift.
struct Descriptors {
  // The phase's stationary laws.
  std::vector<double> after_arrival, at_any_time;
  double rate = 0;
  // The gaps' squared coefficient of variation.
  double scv = 0;
  // The limit of the count's variance over its mean.
  double dispersion = 0;
  // E[X], E[X^2], ...; and the gaps' correlation at the lags 1, 2, ...
  std::vector<double> moments, autocorrelations;
};

// For ph, me, map and rap. Throws InputError for other laws, and if the stationary law is not unique.
Descriptors descriptors(const Law& law, std::size_t moments = 3, std::size_t lags = 3);
// The same as text, with a line end before each line; "" for any other law.
std::string descriptor_text(const Law& law);

// A law and its phase, so that gaps drawn one at a time keep their correlation. Any other law gives a renewal process.
class ArrivalProcess {
 public:
  explicit ArrivalProcess(Law law);

  struct Arrival {
    double gap = 0;
    int mark = 1;
  };
  Arrival next(Variates& variates);

  // `marks` is empty or as long as `gaps`.
  void draw(Variates& variates, std::span<double> gaps, std::span<int> marks = {});
  // Also the phases, from 0, in which each gap begins and ends. Throws InputError unless the law is a Markovian matrix
  // law without truncation.
  void draw(Variates& variates, std::span<double> gaps, std::span<int> marks, std::span<int> first_phases,
            std::span<int> last_phases);

  // The entry vector of the next gap, given what has been drawn; empty unless it is a matrix law.
  std::span<const double> entry() const { return phase_; }
  Law next_gap_law() const { return gap_law(law_, phase_); }
  const Law& law() const { return law_; }
  void restart();

 private:
  Law law_;
  std::vector<double> phase_;
};

}  // namespace clockrace
