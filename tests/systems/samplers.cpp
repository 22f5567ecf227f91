#include <clockrace/systems/queues/clock_queue.hpp>
#include <clockrace/systems/queues/tie_break.hpp>
#include <clockrace/systems/samplers/composition_rejection.hpp>

#include "catch.hpp"
#include "statistics.hpp"

#include <set>

using namespace clockrace;

namespace {

// Fills and empties a queue in waves beside an ordered set, and counts their disagreements.
template <class NextTime>
int disagreements(int wave, NextTime next_time) {
  Variates variates;
  ClockQueue queue;
  std::set<std::pair<double, std::uint32_t>> plain;
  double now = 0;
  int wrong = 0;
  for (int i = 0; i < 12'000; ++i) {
    if (plain.empty() || variates.uniform() < (i / wave % 2 == 0 ? 0.8 : 0.3)) {
      const double time = next_time(now, i, variates);
      queue.push(time, i);
      plain.emplace(time, i);
    } else {
      now = queue.top().time;
      wrong += now != plain.begin()->first || plain.erase({now, queue.top().id}) != 1;
      queue.pop();
    }
    if (i % 2500 == 0) {
      queue.erase_if([](const ClockQueue::Entry& entry) { return entry.id % 3 == 0; });
      std::erase_if(plain, [](const auto& entry) { return entry.second % 3 == 0; });
    }
    if (i == 5000) queue = ClockQueue(queue);
    if (i == 7000) queue.clear(), plain.clear();
    wrong += queue.size() != plain.size() || queue.empty() != plain.empty();
  }
  return wrong;
}

}  // namespace

TEST_CASE("the queue agrees with an ordered set for any spread of times") {
  const int wave = GENERATE(40, 400, 4000);
  CHECK(disagreements(wave, [](double now, int, Variates& v) { return now + v.exponential(); }) == 0);
  CHECK(disagreements(wave, [](double now, int, Variates& v) { return now + std::floor(3 * v.uniform()); }) == 0);
  CHECK(disagreements(wave, [](double now, int, Variates& v) { return now + std::exp(30 * v.normal()); }) == 0);
  CHECK(disagreements(wave, [](double, int, Variates& v) { return v.normal(); }) == 0);
  CHECK(disagreements(wave, [](double, int i, Variates&) { return -1.0 * i; }) == 0);
  CHECK(disagreements(wave, [](double, int i, Variates&) { return i % 2 == 0 ? HUGE_VAL : 1 + 0x1p-52 * i; }) == 0);
}

TEMPLATE_TEST_CASE("selection is in proportion to weight", "", SumTree, CompositionRejection) {
  const std::size_t size = GENERATE(3, 8, 9, 600);
  const double unit = GENERATE(1.0, 1e-315, 1e300);
  Variates variates;
  TestType sums(size / 2);
  std::vector<double> weights(size), counts(size);
  for (std::size_t i = 0; i < 10 * size; ++i) {
    if (i == size) sums.grow(size);
    const std::size_t index = i % sums.size();
    weights[index] = index % 4 == 2 ? 0 : 0.5 + 20 * variates.uniform();
    sums.set(index, weights[index] * unit);
  }
  for (int i = 0; i < 20'000; ++i) ++counts[sums.pick(variates)];
  CHECK(statistics::chi_square(counts, weights) > 1e-4);
  CHECK(sums.total() / unit == Approx(std::accumulate(weights.begin(), weights.end(), 0.0)));
  weights[0] *= static_cast<double>(size);
  CHECK(statistics::chi_square(counts, weights) < 1e-6);
}

TEMPLATE_TEST_CASE("totals do not drift", "", SumTree, CompositionRejection) {
  Variates variates;
  TestType sums(100);
  sums.set(99, 1e-12);
  for (int i = 0; i < 20'000; ++i) sums.set(i % 99, 1e11 * std::exp(-60 * variates.uniform()));
  for (int i = 0; i < 99; ++i) sums.set(i, i % 2 == 0 ? 0.0 : -0.0);
  CHECK(sums.total() == 1e-12);
  CHECK(sums.pick(variates) == 99);
  sums.set(99, 0);
  CHECK(sums.total() == 0);
  CHECK_FALSE(std::signbit(sums.total()));
  sums.reset(5);
  sums.set(4, 3);
  CHECK(sums.total() == 3);
  CHECK(sums.weight(4) == 3);
}

TEST_CASE("the ends of the sum tree's range never find a weight of 0") {
  SumTree tree(100);
  tree.set(17, 0.1);
  tree.set(70, 0.2);
  CHECK(tree.find(0).index == 17);
  CHECK(tree.find(0.1).index == 70);
  CHECK(tree.find(tree.total()).index == 70);
  CHECK(tree.find(tree.total()).remainder < 0.2);
  CHECK(tree.find(0.25).remainder == Approx(0.15));
}

TEST_CASE("a tie goes by priority and then by weight, also for latecomers") {
  // An entry that was popped first has moved its race's time on, by a lot if its weight was small.
  const double first_weight = GENERATE(1.0, 1e-25);
  Variates variates;
  std::vector<double> counts(4);
  int out_of_turn = 0;
  for (int i = 0; i < 10'000; ++i) {
    TieBreak race;
    race.push(0, 0, first_weight, variates);
    race.push(0, 0, first_weight, variates);
    race.pop();
    race.push(9, 1, 0.01, variates);
    race.push(9, 1, 0.01, variates);
    race.push(1, 0, 1, variates);
    out_of_turn += race.pop() != 9;
    race.push(2, 0, 2, variates);
    race.push(3, -1, 1e9, variates);
    out_of_turn += race.pop() != 9;
    ++counts[race.pop()];
  }
  CHECK(out_of_turn == 0);
  CHECK(statistics::chi_square(counts, {first_weight, 1, 2, 0}) > 1e-3);
}

TEST_CASE("the statistical helpers give known values") {
  CHECK(statistics::kolmogorov(1.3581e-4, 1e8) == Approx(0.05).epsilon(1e-3));
  CHECK(statistics::chi_square({60, 40}, {1, 1}) == Approx(0.0455).epsilon(1e-3));
  CHECK(statistics::discoveries({0.5, 0.02, 0.024, 0.9}, 0.05) == std::vector<std::size_t>{1, 2});
}
