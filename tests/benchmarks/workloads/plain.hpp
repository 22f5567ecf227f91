// What the plain programs share: a fast generator, a recorder of samples, a sum tree, a heap and random graphs.
// None of it uses clockrace.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <queue>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace plain {

constexpr double never = HUGE_VAL;

// xoshiro256++.
class Random {
 public:
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }

  result_type operator()() {
    const result_type out = std::rotl(a_ + d_, 23) + a_, shifted = b_ << 17;
    c_ ^= a_, d_ ^= b_, b_ ^= c_, a_ ^= d_, c_ ^= shifted, d_ = std::rotl(d_, 45);
    return out;
  }
  double uniform() { return (static_cast<double>(static_cast<std::int64_t>((*this)() >> 12)) + 0.5) * 0x1p-52; }
  int below(std::size_t n) { return static_cast<int>(((*this)() >> 32) * n >> 32); }
  double exponential() { return -std::log(uniform()); }
  double normal() { return normal_(*this); }
  double lognormal(double mu, double sigma) { return std::exp(mu + sigma * normal()); }
  double weibull(double shape, double scale) { return scale * std::pow(exponential(), 1 / shape); }

  // Marsaglia and Tsang's method, for shapes from 1.
  double gamma(double shape, double scale) {
    const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
    for (;;) {
      const double x = normal(), root = 1 + c * x, v = root * root * root, u = uniform();
      if (v > 0 && (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v))))
        return d * v * scale;
    }
  }

 private:
  result_type a_ = 0x9e3779b97f4a7c15, b_ = 0xbf58476d1ce4e5b9, c_ = 0x94d049bb133111eb, d_ = 0x2545f4914f6cdd1d;
  std::normal_distribution<> normal_;
};

// Each node's neighbours.
using Graph = std::vector<std::vector<int>>;

// Each node joins three earlier ones, picked in proportion to their degrees or else uniformly.
template <bool preferential>
Graph grown_graph(int nodes) {
  Random random;
  Graph graph(nodes);
  std::vector<int> ends{0};
  for (int i = 1; i < nodes; ++i) {
    while (static_cast<int>(graph[i].size()) < std::min(i, 3)) {
      const int j = preferential ? ends[random.below(ends.size())] : random.below(i);
      if (j == i || std::count(graph[i].begin(), graph[i].end(), j) > 0) continue;
      graph[i].push_back(j), graph[j].push_back(i);
      ends.insert(ends.end(), {i, j});
    }
  }
  return graph;
}

// One replicate. It samples the state that its program passes in, which is what the model records, in that order.
struct Path : Random {
  int size = 0;
  const Graph* graph = nullptr;
  double swept = 0;
  double t = 0;
  std::uint64_t events = 0;
  const double *next_time = nullptr, *end_time = nullptr;
  float* sample = nullptr;
  std::vector<std::pair<double, int>> log;

  // Moves on to `time`, or returns false if that is past the horizon.
  bool wait(double time, const auto&... state) {
    while (time > *next_time) [[unlikely]] {
        (store(state), ...);
        if (++next_time == end_time) return false;
      }
    t = time;
    return true;
  }

  // The same, for an event at that time.
  bool step(double time, const auto&... state) { return wait(time, state...) && ++events; }

  double after(double hazard) { return hazard > 0 ? t + exponential() / hazard : never; }

  // One step of the direct method: which transition fires, or -1 at the horizon.
  template <std::size_t n>
  int race(const double (&hazards)[n], const auto&... state) {
    double sums[n], total = 0;
    for (std::size_t j = 0; j < n; ++j) sums[j] = total += hazards[j];
    if (!step(after(total), state...)) return -1;
    const double point = uniform() * total;
    int chosen = 0;
    for (std::size_t j = 0; j + 1 < n; ++j) chosen += sums[j] <= point;
    return chosen;
  }

 private:
  void store(double value) { *sample++ = static_cast<float>(value); }
  void store(const std::vector<int>& values) {
    for (const int value : values) store(value);
  }
};

// Hazards in a binary tree of sums, for nets too large to add up at every event.
class Tree {
 public:
  explicit Tree(std::size_t size) : leaves_(std::bit_ceil(size)), sums_(2 * leaves_) {}

  double total() const { return sums_[1]; }
  void set(std::size_t j, double hazard) {
    for (sums_[j += leaves_] = hazard; j > 1; j /= 2) sums_[j / 2] = hazard += sums_[j ^ 1];
  }
  int pick(Random& random) const {
    double point = random.uniform() * total();
    std::size_t j = 1;
    while (j < leaves_) {
      const double left = sums_[2 * j];
      const bool right = point >= left;
      point -= right * left;
      j = 2 * j + right;
    }
    return static_cast<int>(j - leaves_);
  }

 private:
  std::size_t leaves_;
  std::vector<double> sums_;
};

struct Event {
  double time;
  int kind = 0, who = 0;

  bool operator<(const Event& other) const { return time > other.time; }
};

// A binary heap of events, which ends with one that never happens.
struct Agenda : std::priority_queue<Event> {
  Agenda() { push({never}); }

  Event take() {
    const Event first = top();
    pop();
    return first;
  }
};

// A model, and the program that a modeller would write for it instead.
struct Workload {
  std::string name;
  int size;           // the usual one
  std::string model;  // TOML, which follows the lines "[parameters]" and "size = ..."
  void (*program)(Path&);
  Graph (*graph)(int nodes) = nullptr;  // the model reads it as edges.csv
  bool log_events = false;
};

}  // namespace plain
