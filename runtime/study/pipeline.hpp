// Runs blocks of paths on oneTBB, and hands what they yield to the calling thread through a bounded queue.
#pragma once

#include <clockrace/runtime/study/path_source.hpp>
#include <clockrace/runtime/study/simulator.hpp>
#include <clockrace/runtime/study/summary.hpp>

#include <chrono>
#include <functional>
#include <optional>

namespace clockrace {

struct FinishedBlock {
  ResultBlock result;
  SummaryBlock summary;        // of the scenarios that lie inside it
  std::vector<Moments> nodes;  // of its other paths
  Range events;                // the numbers of its logged events, which follow those of earlier blocks
};

// What is left to do for a block on the calling thread, and the memory held until then.
struct Delivery {
  std::function<void()> store;
  std::size_t bytes = 0;
};

struct Pipeline {
  std::uint64_t seed = 0;
  unsigned threads = 1;
  bool keep_going = false;
  bool log_events = false;        // then blocks are also delivered in order
  std::uint64_t first_event = 0;  // the number of the first one logged
  double longest_block_seconds = 1;
  bool keeps_extremes = false, tries_runs = true;

  // On a worker thread. The block is used again afterwards.
  std::function<Delivery(FinishedBlock&)> pack;

  // On the calling thread, after each delivery and at least once a period, with the paths ended so far. Without it, a
  // study of one thread runs on the calling thread.
  std::function<void(std::uint64_t)> tick;
  std::chrono::milliseconds period{50};

  // Before a tick: where the lowest-numbered replicate is that has been running for a second, or nothing.
  std::function<void(std::string)> show_long_path;
  // The same, but once at most: that a count is exploding.
  std::function<void(const std::string&)> warn;
};

// Runs until the source is empty or stopped. Without keep_going a failure stops the source, and the one returned is
// that of the lowest-numbered path that fails, whatever the timing. Exceptions from any thread are thrown here.
std::optional<Failure> run_pipeline(const Simulator& simulator, PathSource& source, const Pipeline& pipeline);

// Keeps whichever failure has the lower path.
void keep_first(std::optional<Failure>& first, const Failure& other);

}  // namespace clockrace
