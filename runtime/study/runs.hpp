// Rows that repeat, each held once: the samples between two events, or the replicate's number in an event log.
#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/components/result_layout.hpp>
#include <clockrace/runtime/study/tiling.hpp>

namespace clockrace {

// The most elements of a variable whose samples are held as runs.
constexpr std::size_t widest_run = 4096;

// A run stands for the rows from the end of the one before it up to its own.
struct Runs {
  std::span<const std::uint64_t> ends;  // of the runs that meet `rows`
  Range rows;

  // Those that meet `part`, which is not empty, and counts from the first of `rows`.
  Runs within(Range part) const {
    const Range held{rows.first + part.first, rows.first + part.end};
    const auto first = std::upper_bound(ends.begin(), ends.end(), held.first);
    return {{first, std::lower_bound(first, ends.end(), held.end) + 1}, held};
  }

  // Calls visit(run, rows), counting both from 0.
  template <class Visit>
  void for_each(Visit visit) const {
    Range held;
    for (std::size_t run = 0; run < ends.size(); ++run) {
      held = {held.end, std::min(ends[run], rows.end) - rows.first};
      visit(run, held);
    }
  }

  // Writes every row, of `width` values. read(i) gives value i of those held, [run, width].
  template <class Number, class Read>
  void expand(std::size_t width, Number* out, Read read) const {
    for_each([&](std::size_t run, Range held) {
      Number *first = out + held.first * width, *end = out + held.end * width;
      for (std::size_t k = 0; k < width; ++k) first[k] = read(run * width + k);
      if (width == 1) return std::fill(first + 1, end, Number{*first});
      for (Number* next = first + width; next < end;)
        next = std::copy_n(first, std::min(next - first, end - next), next);
    });
  }
};

// All the samples of a block in runs, once they are sorted.
inline Runs runs_of(const ResultBlock& block) { return {block.run_ends, {0, block.run_ends.back()}}; }

// One thread's scratch for putting a block's runs in order.
class RunSorter {
 public:
  // Afterwards they cover every sample, with NaN for those that a failure took.
  void sort(const ResultLayout& layout, ResultBlock& block);

 private:
  std::vector<std::uint64_t> kept_until_, ends_;
  std::vector<std::size_t> paths_, next_, sources_;
  std::vector<double> values_;
};

}  // namespace clockrace
