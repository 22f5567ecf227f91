#include <clockrace/runtime/context/context.hpp>

#include <cmath>
#include <cstdio>

using namespace clockrace;

int main() {
  const Law life = laws::weibull(2, 10), repair = laws::lognormal(0, 0.5);
  std::vector<bool> up(1000, true);

  Context<int> context(/*seed=*/1);
  for (int machine = 0; machine < 1000; ++machine) context.enable(machine, life);

  for (auto next = context.next(); next.time <= 500; next = context.next()) {
    context.fire(next);
    up[next.key].flip();
    context.enable(next.key, up[next.key] ? life : repair);
  }

  const double available = std::count(up.begin(), up.end(), true) / 1000.0;
  const double expected = mean(life) / (mean(life) + mean(repair));
  std::printf("%.3f of the fleet is up; in the long run %.3f\n", available, expected);
  return std::abs(available - expected) < 0.04 ? 0 : 1;
}
