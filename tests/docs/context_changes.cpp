#include <clockrace/runtime/context/watchers.hpp>

#include <iostream>

using namespace clockrace;

int main() {
  Context<std::string> context({.samplers = {Sampler::direct, Sampler::next_reaction}});
  context.route([](const std::string& key, const Law&) { return key == "call" ? 0 : 1; });
  context.watch(print_notices(std::cout));

  context.enable("call", laws::exponential(1e-6));
  context.enable("job", laws::fixed(10), {.enabling_time = -4});  // 6 to go
  context.advance(2);
  context.set_pace("job", {.speed = 0});  // suspended at age 6
  context.advance(5);
  context.enable("job", laws::fixed(12), {.pace = {.speed = 2}});  // longer, but twice as fast

  return context.next() == Firing<std::string>{8, "job"} ? 0 : 1;
}
