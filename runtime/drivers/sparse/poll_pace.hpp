#pragma once

#include <clockrace/runtime/drivers/sparse/replicate.hpp>

#include <chrono>

namespace clockrace {

// How many steps a replicate takes before its worker looks for a signal. A step may take nanoseconds, or in a large net
// milliseconds, so the number follows the time between pauses. It changes no path.
class PollPace {
 public:
  std::size_t steps() const { return steps_; }

  void note_pause() {
    using namespace std::chrono_literals;
    const auto now = std::chrono::steady_clock::now();
    if (now - paused_ < 10ms) steps_ = std::min(2 * steps_, SparseReplicate::steps_between_polls);
    if (now - paused_ > 100ms) steps_ = std::max<std::size_t>(steps_ / 4, 1);
    paused_ = now;
  }

 private:
  std::size_t steps_ = 4;
  std::chrono::steady_clock::time_point paused_ = std::chrono::steady_clock::now();
};

}  // namespace clockrace
