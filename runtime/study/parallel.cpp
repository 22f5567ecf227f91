#include <clockrace/runtime/study/parallel.hpp>

#include <clockrace/components/interruption.hpp>

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <optional>

namespace clockrace {

void for_each_range(std::size_t count, std::size_t grain, const std::function<void(std::size_t, std::size_t)>& work) {
  if (count <= grain) return work(0, count);
  tbb::task_group_context group;
  const auto run = [&](const tbb::blocked_range<std::size_t>& range) {
    // Only the calling thread hears a signal. Its exception cancels the group.
    const InterruptScope scope([&] { return group.is_group_execution_cancelled(); });
    work(range.begin(), range.end());
  };
  // While it waits, a thread must not take up more of an outer loop, each of whose turns may hold much memory.
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(tbb::blocked_range<std::size_t>(0, count, grain), run, group); });
  if (group.is_group_execution_cancelled()) throw Interrupted();  // by an outer loop
}

void with_threads(unsigned threads, const std::function<void()>& work) {
  if (threads == 0) return work();
  std::optional<tbb::global_control> oversubscription;
  if (static_cast<int>(threads) > tbb::this_task_arena::max_concurrency())
    oversubscription.emplace(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(static_cast<int>(threads)).execute(work);
}

}  // namespace clockrace
