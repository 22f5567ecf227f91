// Looks into a replicate that takes long: how far it has come, and whether its counts are exploding.
#pragma once

#include <clockrace/components/result_layout.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

namespace clockrace {

struct Net;
struct State;

// The tokens that a replicate has gained since its start, over all places, and the place that has gained most.
struct Growth {
  double tokens = 0;
  std::string place;
};
Growth growth_of(const Net& net, State state, const std::vector<double>& start);

struct PathPosition {
  std::uint64_t path = 0;
  double time = 0, firings = 0;
};

struct LongPath {
  std::uint64_t path = 0;
  std::string position, warning;  // the warning is empty unless a count is exploding
};

// One for each worker. Any thread may ask, and the worker answers between its steps, for the oldest path that it has.
class PathProbe {
 public:
  using Clock = std::chrono::steady_clock;

  explicit PathProbe(const ResultLayout& layout) : layout_(layout) {}

  void ask() { asked_.store(true, std::memory_order_relaxed); }
  // From the last answer, if that path had been running for a second.
  std::optional<LongPath> long_path() const;

  bool asked() const { return asked_.load(std::memory_order_relaxed); }
  // `growth` may be slow: it is called only each time that the path's age has doubled.
  void answer(const PathPosition& position, const std::function<Growth()>& growth = {},
              Clock::time_point now = Clock::now());
  // The worker has no path.
  void forget();

 private:
  struct Census {
    double time = 0, tokens = 0;
  };
  struct History {
    std::uint64_t path;
    Clock::time_point first_seen;
    Clock::duration next_census;  // an age
    std::array<Census, 3> censuses;
    std::string warning;
  };

  void take_census(const PathPosition& position, const Growth& growth);
  std::string name_of(std::uint64_t path) const;

  const ResultLayout& layout_;
  std::atomic<bool> asked_ = false;
  std::optional<History> history_;
  mutable std::mutex mutex_;
  std::optional<LongPath> long_path_;
};

}  // namespace clockrace
