#include <clockrace/runtime/context/delayed.hpp>

using namespace clockrace;

int main() {
  enum Reaction { transcribe };
  const Law start = laws::exponential(50), length = laws::gamma(4, 0.5);
  int finished = 0;

  DelayedContext<Reaction> context(/*seed=*/1);
  context.enable_delayed(transcribe, start, length);
  for (auto next = context.next(); next.time <= 100; next = context.next()) {
    context.fire(next);
    if (next.stage() == Stage::initiate) context.enable_delayed(transcribe, start, length);
    if (next.stage() == Stage::complete) ++finished;
  }

  const std::size_t under_way = context.flights(transcribe).size();  // Poisson, with mean 50 * 2
  return finished > 4500 && under_way > 60 && under_way < 140 ? 0 : 1;
}
