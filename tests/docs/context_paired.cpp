#include <clockrace/runtime/context/context.hpp>

using namespace clockrace;

// The time at which the 100th job is done.
double finish(Context<int>& context, double scale) {
  for (int job = 0; job < 100; ++job) {
    context.enable(0, laws::gamma(2, scale));
    context.fire(context.next());
  }
  return context.time();
}

int main() {
  Context<int> context({.address = {.seed = 1}, .common_random = true});
  for (int replicate = 0; replicate < 20; ++replicate, context.reset()) {
    const double before = finish(context, 1);
    context.freeze();
    context.replay();
    const double after = finish(context, 0.99);
    // Unpaired, a change of 1% would be lost in noise of 10%.
    if (after >= before || !context.misses().empty()) return 1;
  }
  return 0;
}
