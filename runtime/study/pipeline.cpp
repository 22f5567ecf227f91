#include <clockrace/runtime/study/pipeline.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/study/delivery_queue.hpp>
#include <clockrace/runtime/study/pacing.hpp>
#include <clockrace/runtime/study/parallel.hpp>
#include <clockrace/runtime/study/path_probe.hpp>
#include <clockrace/runtime/study/pool.hpp>
#include <clockrace/runtime/study/runs.hpp>

#include <oneapi/tbb/parallel_pipeline.h>

#include <future>

namespace clockrace {
namespace {

// What one thread needs to fill a block.
struct ThreadState {
  ThreadState(const ResultLayout& layout, const Pipeline& pipeline)
      : runs(layout, pipeline.tries_runs), summariser(layout, pipeline.keeps_extremes), probe(layout) {}

  std::unique_ptr<Worker> worker;
  RunKeeper runs;
  Summariser summariser;
  PathProbe probe;
  alignas(64) std::atomic<std::uint64_t> first = 0;  // of its block
  std::atomic<std::uint64_t> progress = 0;
  std::atomic<bool> cancel = false;
};

// A block on its way. Without one, its paths were cancelled or one of them failed.
struct Job {
  Range paths;
  FinishedBlock* block = nullptr;
};

class Study {
 public:
  Study(const Simulator& simulator, PathSource& source, const Pipeline& pipeline)
      : simulator_(simulator),
        source_(source),
        pipeline_(pipeline),
        pacer_(simulator, pipeline.longest_block_seconds, pipeline.log_events, pipeline.threads),
        next_event_(pipeline.first_event) {}

  std::optional<Failure> run() {
    if (pipeline_.threads == 1 && !pipeline_.tick) {
      produce_alone([](const Delivery& delivery) {
        if (delivery.store) delivery.store();
      });
      return failure_;
    }
    std::future<void> producer = std::async(std::launch::async, [&] {
      const std::unique_ptr<DeliveryQueue, void (*)(DeliveryQueue*)> closer(&queue_, [](auto* q) { q->close(); });
      if (pipeline_.threads > 1) return produce();
      produce_alone([&](Delivery packed) { queue_.push(std::move(packed)); });
    });
    try {
      consume();
    } catch (...) {
      abandon();
      throw;
    }
    producer.get();
    return failure_;
  }

 private:
  void consume() {
    while (const std::optional<Delivery> delivery = queue_.pop(pipeline_.period)) {
      if (delivery->store) delivery->store();
      std::uint64_t ended = 0;
      states_.for_each([&](const ThreadState& state) { ended += state.progress; });
      probe_if_due();
      if (pipeline_.tick) pipeline_.tick(ended);
      cancel_unwanted();
    }
  }

  // Reads the workers' answers, and asks again.
  void probe_if_due() {
    const auto now = PathProbe::Clock::now();
    if (now < next_probe_) return;
    next_probe_ = now + std::chrono::milliseconds(100);
    std::optional<LongPath> first;
    std::string warning;
    states_.for_each([&](ThreadState& state) {
      const std::optional<LongPath> found = state.probe.long_path();
      if (found && (!first || found->path < first->path)) first = found;
      if (found && warning.empty()) warning = found->warning;
      state.probe.ask();
    });
    if (pipeline_.show_long_path) pipeline_.show_long_path(first ? first->position : "");
    if (pipeline_.warn && !warning.empty() && !std::exchange(warned_, true)) pipeline_.warn(warning);
  }

  void cancel_unwanted() {
    states_.for_each([&](ThreadState& state) {
      if (state.first >= source_.limit()) state.cancel = true;
    });
  }

  void abandon() {
    source_.stop_at(0);
    cancel_unwanted();
    queue_.close();
  }

  void produce_alone(const std::function<void(Delivery)>& deliver) {
    for (Range paths; !(paths = source_.take(pacer_.wanted())).empty();) deliver(pack(number(fill({paths}))));
  }

  void produce() {
    using Mode = tbb::filter_mode;
    const auto take = tbb::make_filter<void, Job>(Mode::serial_in_order, [&](tbb::flow_control& flow) {
      const Range paths = source_.take(pacer_.wanted());
      if (paths.empty()) flow.stop();
      return Job{paths};
    });
    auto filled = take & tbb::make_filter<Job, Job>(Mode::parallel, [&](Job job) { return fill(job); });
    if (pipeline_.log_events)
      filled = filled & tbb::make_filter<Job, Job>(Mode::serial_in_order, [&](Job job) { return number(job); });
    // Only a log needs order. Otherwise one slow block would hold up every thread, and keep finished work unsaved.
    const Mode order = pipeline_.log_events ? Mode::serial_in_order : Mode::parallel;
    const auto all = filled & tbb::make_filter<Job, Delivery>(Mode::parallel, [&](Job job) { return pack(job); }) &
                     tbb::make_filter<Delivery, void>(order, [&](Delivery packed) { queue_.push(std::move(packed)); });

    with_threads(pipeline_.threads, [&] { tbb::parallel_pipeline(2 * pipeline_.threads, all); });
  }

  Job fill(Job job) {
    FinishedBlock& block = blocks_.borrow();
    ThreadState& state = states_.borrow(simulator_.layout(), pipeline_);
    try {
      if (simulate(state, job.paths, block.result)) {
        job.block = &block;
        state.runs.finish(block.result);
        state.summariser.reduce(block.result, block.summary, block.nodes);
      }
    } catch (...) {
      source_.stop_at(0);
      throw;
    }
    state.probe.forget();
    states_.give_back(state);
    if (!job.block) blocks_.give_back(block);
    return job;
  }

  // A failure ends a block early, and which one comes first depends on where the block starts. So the paths before it
  // are run again, until none of them fails.
  bool simulate(ThreadState& state, Range paths, ResultBlock& block) {
    state.first = paths.first;
    while (true) {
      state.cancel = false;  // it may have been meant for the state's last block
      paths = overlap(paths, {0, source_.limit()});
      if (paths.empty()) return false;
      const bool filled = attempt(state, paths, block);
      if (pipeline_.keep_going || block.failures.empty()) {
        if (filled) return true;
        continue;
      }
      const std::lock_guard lock(failure_mutex_);
      for (const Failure& failure : block.failures) keep_first(failure_, failure);
      source_.stop_at(failure_->path);
    }
  }

  // Returns false if it was cancelled.
  bool attempt(ThreadState& state, Range paths, ResultBlock& block) {
    const InterruptScope scope([&] { return state.cancel.load(std::memory_order_relaxed); });
    block.failures.clear();
    try {
      if (!state.worker) state.worker = simulator_.make_worker();
      shape_block(block, simulator_.layout(), paths.first, paths.size(), pipeline_.log_events,
                  state.runs.wants_runs() && state.worker->fills_runs());
      const auto start = std::chrono::steady_clock::now();
      const BlockRequest request{pipeline_.seed, pipeline_.keep_going, &state.cancel, &state.progress, &state.probe};
      if (!state.worker->run(request, block)) return false;
      if (pipeline_.keep_going || block.failures.empty())
        pacer_.record(block, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      return true;
    } catch (const Interrupted&) {
      state.worker.reset();
      return false;
    }
  }

  Job number(Job job) {
    if (!job.block) return job;
    job.block->events.first = next_event_;
    for (const EventLog& log : job.block->result.logs) next_event_ += log.time.size();
    job.block->events.end = next_event_;
    return job;
  }

  Delivery pack(Job job) {
    if (!job.block) return {};
    Delivery delivery = pipeline_.pack(*job.block);
    blocks_.give_back(*job.block);
    return delivery;
  }

  const Simulator& simulator_;
  PathSource& source_;
  const Pipeline& pipeline_;
  Pacer pacer_;
  Pool<ThreadState> states_;
  Pool<FinishedBlock> blocks_;
  DeliveryQueue queue_;
  std::uint64_t next_event_;
  PathProbe::Clock::time_point next_probe_;
  bool warned_ = false;
  std::mutex failure_mutex_;
  std::optional<Failure> failure_;
};

}  // namespace

void keep_first(std::optional<Failure>& first, const Failure& other) {
  if (!first || other.path < first->path) first = other;
}

std::optional<Failure> run_pipeline(const Simulator& simulator, PathSource& source, const Pipeline& pipeline) {
  return Study(simulator, source, pipeline).run();
}

}  // namespace clockrace
