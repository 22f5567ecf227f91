#include <clockrace/runtime/context/context.hpp>

#include <cmath>
#include <cstdio>

using namespace clockrace;

// The chance that a part of scale 1000 fails by time 1, from paths sampled at scale 1.
int main() {
  const auto life = [](std::span<const double> p) { return laws::weibull(3, p[0]); };
  Context<int> context({.parameters = {1}, .alternatives = {{1000}}});
  double estimate = 0;
  for (int replicate = 0; replicate < 20'000; ++replicate, context.reset()) {
    context.enable(0, life);
    if (context.next().time > 1) continue;
    context.fire(context.next());
    estimate += std::exp(context.log_weights(1)[0]) / 20'000;
  }
  std::printf("%.3g\n", estimate);
  return std::abs(estimate / 1e-9 - 1) < 0.05 ? 0 : 1;
}
