// The inverse of an integrated hazard that has no closed form.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace clockrace::kinds {

struct Hazards {
  double integrated, hazard;
};

// Doubles in order, as consecutive integers.
inline std::int64_t rank_of(double x) {
  const auto bits = std::bit_cast<std::int64_t>(x);
  return bits < 0 ? INT64_MIN - bits : bits;
}
inline double of_rank(std::int64_t rank) { return std::bit_cast<double>(rank < 0 ? INT64_MIN - rank : rank); }

// Halves the count of doubles from low to high, so any bracket closes within 64 steps, infinite ones too.
inline double middle_double(double low, double high) { return of_rank(std::midpoint(rank_of(low), rank_of(high))); }

// The least age in [first, last] whose integrated hazard reaches `target` > 0. It takes Newton steps inside a bracket,
// on logarithmic axes while far away. At atoms and gaps in the support, the bracket alone finds the age.
template <class Evaluate>
double invert(double target, double first, double last, double guess, Evaluate hazards_at) {
  constexpr int most_newton_steps = 30;
  constexpr double last_step = 1e-8;  // the error after a step is about its square
  double low = std::isinf(first) ? first : of_rank(rank_of(first) - 1), high = last, age = guess;
  for (int step = 0;; ++step) {
    if (!(age > low && age < high) || step > most_newton_steps) age = middle_double(low, high);
    if (age == low) return high;
    const Hazards at = hazards_at(age);
    (at.integrated >= target ? high : low) = age;
    const double miss = std::abs(at.integrated - target), change = (target - at.integrated) / at.hazard;
    if (miss < last_step * target && std::abs(change) < last_step * std::abs(age) && std::isfinite(at.hazard))
      return std::clamp(age + change, std::max(low, first), high);
    const double span = age - first;
    if (miss < 0.01 * target || std::isinf(span))
      age += change;
    else
      age = first + span * std::pow(target / at.integrated, at.integrated / (span * at.hazard));
  }
}

}  // namespace clockrace::kinds
