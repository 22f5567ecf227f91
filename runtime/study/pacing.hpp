// How large blocks are, and how many run at once. Nothing here changes a result.
#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/runtime/study/simulator.hpp>

#include <atomic>

namespace clockrace {

// The memory of one path in a block, its event log aside.
std::uint64_t path_bytes(const ResultLayout& layout);

// The paths of a block that is small enough to stay in the processor's cache, unless it has hundreds of variables.
std::uint64_t cached_paths(const ResultLayout& layout);

// `requested`, or for 0 the processors of the affinity mask, but no more than the paths and the memory allow.
// Throws InputError if even one path does not fit in memory.
unsigned study_threads(const ResultLayout& layout, unsigned requested);

// Sizes each block from the time and memory that the last one took. Any thread may call it.
class Pacer {
 public:
  // A block should take no longer than `longest_seconds`, unless one round of the lanes does.
  Pacer(const Simulator& simulator, double longest_seconds, bool log_events, unsigned threads = 1);

  std::uint64_t wanted() const { return wanted_; }
  void record(const ResultBlock& block, double seconds);

 private:
  std::uint64_t lanes_, full_, most_;
  double longest_seconds_;
  std::atomic<std::uint64_t> wanted_;
};

}  // namespace clockrace
