// What a study asks of a model, whether it was compiled from a description or written in C++.
#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/components/result_layout.hpp>

#include <atomic>
#include <memory>

namespace clockrace {

class PathProbe;

struct BlockRequest {
  std::uint64_t seed = 0;
  // Without it, a failure may end the block early. Its other paths are then undefined.
  bool keep_going = false;
  // Polled many times a second, in mid-replicate too.
  const std::atomic<bool>* cancel = nullptr;
  // If given, 1 is added for each path as it ends. No other thread writes to it.
  std::atomic<std::uint64_t>* progress = nullptr;
  // If given, it is answered when it asks, which is looked at as often as `cancel`.
  PathProbe* probe = nullptr;

  void count_path() const {
    if (progress) progress->store(progress->load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
};

// One thread's replicate state and scratch.
class Worker {
 public:
  virtual ~Worker() = default;

  // Fills the block, or returns false if it was cancelled first. A path does not depend on the block that it is in.
  // Under an InterruptScope it may throw Interrupted, after which the worker must not be used.
  virtual bool run(const BlockRequest& request, ResultBlock& block) = 0;

  // Whether it can fill a block in runs.
  virtual bool fills_runs() const { return false; }
};

// Immutable, and shared by all threads.
class Simulator {
 public:
  virtual ~Simulator() = default;

  virtual const ResultLayout& layout() const = 0;

  // The most paths that a worker runs side by side. A block of several times as many keeps the lanes full.
  virtual std::size_t lanes() const = 0;

  // The simulator must outlive its workers.
  virtual std::unique_ptr<Worker> make_worker() const = 0;
};

// Sizes the block's columns for `count` paths from `first`, reusing their memory, and empties its logs and failures.
void shape_block(ResultBlock& block, const ResultLayout& layout, std::uint64_t first, std::size_t count,
                 bool log_events, bool in_runs = false);

}  // namespace clockrace
