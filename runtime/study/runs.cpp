#include <clockrace/runtime/study/runs.hpp>

#include <cmath>
#include <numeric>

namespace clockrace {

// A counting sort by path. The runs that a failure took go last, and are cut off.
void RunSorter::sort(const ResultLayout& layout, ResultBlock& block) {
  const std::size_t times = layout.times.size(), lost = block.count, held = block.run_ends.size();
  kept_until_.resize(block.count);
  for (std::size_t path = 0; path < block.count; ++path) kept_until_[path] = (path + 1) * times;
  for (const Failure& failure : block.failures) {
    const std::size_t path = failure.path - block.first;
    if (failure.samples < times) block.run_ends.push_back(kept_until_[path]);
    kept_until_[path] = path * times + failure.samples;
  }

  const std::size_t runs = block.run_ends.size();
  const double per_time = 1 / static_cast<double>(times);  // quicker than dividing, and exact for any block
  paths_.resize(runs);
  next_.assign(block.count + 2, 0);
  for (std::size_t run = 0; run < runs; ++run) {
    const std::size_t path = static_cast<std::int64_t>((static_cast<double>(block.run_ends[run]) - 0.5) * per_time);
    paths_[run] = run < held && block.run_ends[run] > kept_until_[path] ? lost : path;
    ++next_[paths_[run] + 1];
  }
  std::partial_sum(next_.begin(), next_.end(), next_.begin());
  const std::size_t kept = next_[lost];
  sources_.resize(runs);
  for (std::size_t run = 0; run < runs; ++run) sources_[next_[paths_[run]]++] = run;

  ends_.resize(kept);
  for (std::size_t run = 0; run < kept; ++run) ends_[run] = block.run_ends[sources_[run]];
  block.run_ends.swap(ends_);
  for (std::size_t v = 0; v < layout.paths.size(); ++v) {
    const std::size_t elements = layout.paths[v].elements;
    std::vector<double>& unsorted = block.paths[v];
    unsorted.resize(std::max(unsorted.size(), runs * elements));
    std::fill(unsorted.data() + held * elements, unsorted.data() + runs * elements, NAN);
    values_.resize(std::max(values_.size(), kept * elements));
    for (std::size_t k = 0; k < elements; ++k)
      for (std::size_t run = 0; run < kept; ++run) values_[run * elements + k] = unsorted[sources_[run] * elements + k];
    unsorted.swap(values_);
  }
}

}  // namespace clockrace
