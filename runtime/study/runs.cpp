#include <clockrace/runtime/study/runs.hpp>

#include <bit>
#include <cmath>
#include <numeric>

namespace clockrace {
namespace {

constexpr std::size_t many_times = 512;  // with fewer, runs are not tried
constexpr std::size_t long_run = 4;      // samples; shorter runs cost more than they save

// One variable's runs in some of a block's paths, and their values as [run, element].
std::pair<Runs, std::span<const double>> runs_in(const ResultLayout& layout, const ResultBlock& block, Range rows,
                                                 std::size_t v) {
  const Runs runs = runs_of(block).within({rows.first * layout.times.size(), rows.end * layout.times.size()});
  const std::size_t first = runs.ends.data() - block.run_ends.data(), elements = layout.paths[v].elements;
  return {runs, std::span(block.paths[v]).subspan(first * elements, runs.ends.size() * elements)};
}

}  // namespace

void copy_path(const ResultLayout& layout, const ResultBlock& block, std::size_t row, double* cells) {
  for (std::size_t v = 0; v < layout.paths.size(); ++v) {
    const std::size_t elements = layout.paths[v].elements, size = layout.times.size() * elements;
    if (block.in_runs) {
      const auto held = runs_in(layout, block, {row, row + 1}, v);
      held.first.expand(elements, cells, [&](std::size_t i) { return held.second[i]; });
    } else {
      std::copy_n(block.paths[v].data() + row * size, size, cells);
    }
    cells += size;
  }
}

// With n = 2^k paths of whole numbers and n |x| <= 2^26, no join rounds, and no step here does.
bool sum_runs(const ResultLayout& layout, const ResultBlock& block, Range paths, Moments& node) {
  if (!block.in_runs || paths.size() < 4 || !std::has_single_bit(paths.size())) return false;
  const Range rows{paths.first - block.first, paths.end - block.first};
  if (std::ranges::any_of(std::span(block.status).subspan(rows.first, rows.size()), failed)) return false;
  const auto count = static_cast<double>(rows.size());
  const auto exact = [&](double x) { return std::abs(x) * count <= 0x1p26 && x == static_cast<std::int32_t>(x); };
  for (std::size_t v = 0; v < layout.paths.size(); ++v)
    if (!std::ranges::all_of(runs_in(layout, block, rows, v).second, exact)) return false;
  node.reset(paths.first, paths.size(), 0);
  for (std::size_t v = 0; v < layout.paths.size(); ++v) {
    const std::size_t elements = layout.paths[v].elements, size = layout.times.size() * elements;
    const auto held = runs_in(layout, block, rows, v);
    node.mean.resize(node.mean.size() + size);
    node.squares.resize(node.mean.size());
    const std::span means = std::span(node.mean).last(size), squares = std::span(node.squares).last(size);
    for (std::size_t k = 0; k < elements; ++k) {
      // First the changes from each time to the next, and then their running totals.
      double last = 0, sum = 0, square = 0;
      std::size_t at = k;
      held.first.for_each([&](std::size_t run, Range samples) {
        const double x = held.second[run * elements + k];
        means[at] += x - last;
        squares[at] += x * x - last * last;
        at += samples.size() * elements;
        last = at < size ? x : 0;
        if (at >= size) at = k;
      });
      for (std::size_t cell = k; cell < size; cell += elements) {
        sum += means[cell];
        square += squares[cell];
        means[cell] = sum * (1 / count);
        squares[cell] = square - sum * means[cell];
      }
    }
  }
  return true;
}

RunKeeper::RunKeeper(const ResultLayout& layout, bool allowed) : layout_(layout) {
  const auto narrow = [](const Variable& variable) { return variable.elements <= widest_run; };
  wanted_ = allowed && layout.times.size() >= many_times && std::ranges::all_of(layout.paths, narrow);
}

// A counting sort by path. The runs that a failure took go last, and are cut off.
void RunKeeper::finish(ResultBlock& block) {
  if (!block.in_runs) return;
  const std::size_t times = layout_.times.size(), lost = block.count, held = block.run_ends.size();
  if (held * long_run > block.count * times) wanted_ = false;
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
  const bool in_order = std::ranges::is_sorted(sources_);
  for (std::size_t v = 0; v < layout_.paths.size(); ++v) {
    const std::size_t elements = layout_.paths[v].elements;
    std::vector<double>& unsorted = block.paths[v];
    unsorted.resize(std::max(unsorted.size(), runs * elements));
    std::fill(unsorted.data() + held * elements, unsorted.data() + runs * elements, NAN);
    if (in_order) continue;
    values_.resize(std::max(values_.size(), kept * elements));
    for (std::size_t run = 0; run < kept; ++run) {
      const double* source = &unsorted[sources_[run] * elements];
      if (elements == 1) {
        values_[run] = *source;
      } else {
        std::copy_n(source, elements, &values_[run * elements]);
      }
    }
    unsorted.swap(values_);
  }
}

}  // namespace clockrace
