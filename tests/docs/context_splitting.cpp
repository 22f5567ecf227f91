#include <clockrace/runtime/context/context.hpp>

#include <cmath>
#include <cstdio>

using namespace clockrace;

enum Clocks { arrival, service };

// The weight with which a queue reaches 12 before it empties. It splits at each new record length.
double overflow(Context<Clocks>& context, int length) {
  if (length == 12) return context.weight();
  for (const int record = length; length <= record;) {
    const auto next = context.next();
    context.fire(next);
    length += next.key == arrival ? 1 : -1;
    if (length == 0) return 0;
    context.enable(next.key, laws::exponential(next.key == arrival ? 1 : 3));
  }
  double sum = 0;
  for (auto& copy : context.split(3)) sum += overflow(copy, length);
  return sum;
}

int main() {
  Context<Clocks> context(/*seed=*/1);
  double estimate = 0;
  for (int replicate = 0; replicate < 10'000; ++replicate, context.reset()) {
    context.enable(arrival, laws::exponential(1));
    context.enable(service, laws::exponential(3));
    estimate += overflow(context, 1) / 10'000;
  }
  const double exact = 2 / (std::pow(3, 12) - 1);
  std::printf("%.3g, exactly %.3g\n", estimate, exact);
  return std::abs(estimate / exact - 1) < 0.2 ? 0 : 1;
}
