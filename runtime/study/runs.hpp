// Rows that repeat, each held once: the samples between two events, or the replicate's number in an event log.
#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/components/result_layout.hpp>
#include <clockrace/runtime/study/moments.hpp>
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

// All the samples of a finished block, or none if it holds them in full.
inline Runs runs_of(const ResultBlock& block) {
  return {block.run_ends, {0, block.in_runs ? block.run_ends.back() : 0}};
}

// One path's cells, from a finished block in either form.
void copy_path(const ResultLayout& layout, const ResultBlock& block, std::size_t row, double* cells);

// What joining these paths of weight 1 gives, at a cost that grows with the runs. Returns false where it cannot.
bool sum_runs(const ResultLayout& layout, const ResultBlock& block, Range paths, Moments& node);

// Decides whether one thread's blocks are in runs, and finishes those that are.
class RunKeeper {
 public:
  RunKeeper(const ResultLayout& layout, bool allowed);

  bool wants_runs() const { return wanted_; }

  // Afterwards any runs are in order and cover every sample, with NaN for those that a failure took.
  void finish(ResultBlock& block);

 private:
  const ResultLayout& layout_;
  bool wanted_;
  std::vector<std::uint64_t> kept_until_, ends_;
  std::vector<std::size_t> paths_, next_, sources_;
  std::vector<double> values_;
};

}  // namespace clockrace
