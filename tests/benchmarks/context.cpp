// A fleet of machines that fail and are repaired: the context beside a binary heap and the standard distributions.
#include <clockrace/runtime/context/context.hpp>

#include <cstdio>
#include <ctime>
#include <queue>
#include <random>

namespace {

using namespace clockrace;

constexpr int firings = 1'000'000, rounds = 3;

// xoshiro256++, so that the baseline is not slowed by its generator.
struct Generator {
  using result_type = std::uint64_t;
  Stream s = derive_stream({}, Purpose::race);

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()() {
    const result_type out = std::rotl(s[0] + s[3], 23) + s[0];
    s = {s[0] ^ s[3] ^ s[1], s[1] ^ s[2] ^ s[0], s[2] ^ s[0] ^ s[1] << 17, std::rotl(s[3] ^ s[1], 45)};
    return out;
  }
};

// Each fleet returns the time of its last firing, by which they can be seen to agree.
double heap_fleet(int machines) {
  Generator generator;
  std::weibull_distribution<> life(2, 10);
  std::lognormal_distribution<> repair(0, 0.5);
  using Due = std::pair<double, int>;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> heap;
  for (int i = 0; i < machines; ++i) heap.emplace(life(generator), 1);
  double now = 0;
  for (int i = 0; i < firings; ++i) {
    const bool failed = heap.top().second == 1;
    now = heap.top().first;
    heap.pop();
    heap.emplace(now + (failed ? repair(generator) : life(generator)), failed ? 0 : 1);
  }
  return now;
}

// Machine m fails by the clock 2m, and is repaired by the clock 2m + 1.
template <class Enable>
double context_fleet(int machines, const ContextSettings& settings, Enable enable) {
  Context<int> context(settings);
  for (int machine = 0; machine < machines; ++machine) enable(context, 2 * machine);
  for (int i = 0; i < firings; ++i) {
    const Firing<int> firing = context.next();
    context.fire(firing);
    enable(context, firing.key ^ 1);
  }
  return context.time();
}

// Births and deaths: two exponential clocks, whose rates change at every firing.
double changing_rates(Sampler sampler) {
  Context<int> context(1, sampler);
  for (int i = 0, population = 0; i < firings; ++i) {
    context.enable(0, laws::exponential(1000));
    context.enable(1, laws::exponential(population));
    const Firing<int> firing = context.next();
    context.fire(firing);
    population += 1 - 2 * firing.key;
  }
  return context.time();
}

struct Timing {
  double nanoseconds = never_time, outcome = 0;

  template <class Run>
  void take(Run run) {
    const std::clock_t start = std::clock();
    outcome = run();
    nanoseconds = std::min(nanoseconds, 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / firings);
  }
};

}  // namespace

int main() {
  const std::array<Law, 2> fleet_laws{laws::weibull(2, 10), laws::lognormal(0, 0.5)};
  const auto plainly = [&](Context<int>& context, int key) { context.enable(key, fleet_laws[key & 1]); };
  const auto by_scale = [&](Context<int>& context, int key) {
    if (key % 2 == 1) return plainly(context, key);
    context.enable(key, [](std::span<const double> p) { return laws::weibull(2, p[0]); });
  };

  std::printf("%-24s %12s %12s %8s   %s\n", "context", "ns/firing", "heap's", "ratio", "end times");
  const auto compare = [](const std::string& name, int machines, const ContextSettings& settings, auto enable) {
    Timing heap, ours;
    for (int round = 0; round < rounds; ++round) {
      heap.take([&] { return heap_fleet(machines); });
      ours.take([&] { return context_fleet(machines, settings, enable); });
    }
    std::printf("%-24s %12.1f %12.1f %7.2fx   %.5g, %.5g\n", (std::to_string(machines) + name).c_str(),
                ours.nanoseconds, heap.nanoseconds, heap.nanoseconds / ours.nanoseconds, ours.outcome, heap.outcome);
  };
  for (const int machines : {10, 1000, 100'000}) compare(" clocks", machines, {}, plainly);
  compare(", common random", 1000, {.common_random = true}, plainly);
  compare(", likelihood", 1000, {.likelihood = true}, plainly);
  compare(", one score", 1000, {.parameters = {10}, .scores = {0}}, by_scale);

  for (const auto& method : {std::pair{"direct", Sampler::direct}, {"next_reaction", Sampler::next_reaction}}) {
    Timing timing;
    for (int round = 0; round < rounds; ++round) timing.take([&] { return changing_rates(method.second); });
    std::printf("rates, %-17s %12.1f\n", method.first, timing.nanoseconds);
  }
}
