#include <clockrace/systems/time/fine_time.hpp>

namespace clockrace {
namespace {

struct Sum {
  double rounded, error;
};

// Knuth's two-sum: rounded + error is exactly a + b.
Sum exact_sum(double a, double b) {
  const double rounded = a + b, from_b = rounded - a;
  return {rounded, (a - (rounded - from_b)) + (b - from_b)};
}

}  // namespace

FineTime operator+(const FineTime& start, double wait) {
  const Sum first = exact_sum(start.time, wait);
  if (first.rounded == never_time) return {never_time};
  const Sum second = exact_sum(start.residual, first.error);
  const Sum time = exact_sum(first.rounded, second.rounded);
  const Sum rest = exact_sum(time.error, start.remainder + second.error);
  return {time.rounded, rest.rounded, rest.error};
}

}  // namespace clockrace
