// The lane driver's passes over its rows. A lane's results depend on that lane alone, and not on the width.
#pragma once

#include <clockrace/components/lane_columns.hpp>
#include <clockrace/components/peak.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace clockrace {

struct DrawRows {
  Row stream = 0;  // the first of four
  Row total = 0, previous_time = 0, target = 0;
  Row uniform = 0, wait = 0;
};

struct WatchRows {
  Row target = 0, total = 0, events = 0, review_at = 0;
  Row flag = 0;  // if not 0
  double max_hazard = 0;
};

struct EarliestRows {
  Row first = 0, count = 0;  // rows of infinity follow, up to a multiple of 8
  Row time = 0, position = 0;
  Row second = 0;  // the next time after that, if not 0
};

// A row of values that held between the times in two others.
struct PeakRows {
  PeakSlots slots;
  Row value = 0;
};

struct Attention {
  LaneMask passed = 0;   // the time has passed the target
  LaneMask trouble = 0;  // the total is bad, a review is due or the flag is up
};

struct LaneKernels {
  std::size_t width;

  void (*run)(const LaneProgram& program, double* rows);
  // Continues the running sum in row `sums` into the rows after it.
  void (*sum_hazards)(std::span<const Channel> channels, Row sums, double* rows);
  // Gillespie's two draws: a uniform, and an Exp(1) wait. They need no hazard, so they can overlap the summing.
  void (*draw)(const DrawRows& at, double* rows);
  // Moves the time on by wait / total, and sets the target to uniform * total.
  void (*advance)(const DrawRows& at, double* rows);
  void (*draw_uniform)(Row stream, Row out, double* rows);
  Attention (*watch)(const WatchRows& at, const double* rows);
  void (*apply)(const Changes& changes, double* rows);
  // The outcome that `apply` would take, but for those that are forced.
  void (*winners)(std::span<const Selection> selections, const double* rows, std::uint64_t* outcomes);

  LaneMask (*less)(Row a, Row b, const double* rows);
  LaneMask (*equal)(Row a, double value, const double* rows);
  // Forgets the clocks past the number in the row `wanted`.
  void (*trim_clocks)(const ClockRows& clocks, Row wanted, double* rows);
  // The least of the rows, and how far after the first it is.
  void (*earliest)(const EarliestRows& at, double* rows);
  // Removes the clock whose rank is in the row `rank`, if there is one, and moves the later ones up.
  void (*remove_clock)(const ClockRows& clocks, Row rank, double* rows);

  // PeakSlots::note_held, for values that are noted in order of time.
  void (*note_peak)(const PeakRows& peak, Row from, Row to, double* rows);

  // For lanes that hold consecutive steps of one replicate.

  // Lane i gets the rows of a lone lane after the first i outcomes.
  void (*accumulate)(std::span<const ChangeWord> words, const std::uint64_t* outcomes, const double* lone,
                     double* rows);
  // Lane i gets the time after the waits of those before it. No time passes where the row `instant` is set.
  void (*chain_times)(const DrawRows& at, Row instant, double start, double* rows);

  // The winners if the targets were these uniforms times the totals, of each lane's own sums or else of the last
  // lane's.
  void (*guess)(std::span<const Selection> selections, const double* uniforms, bool own_sums, const double* rows,
                std::uint64_t* outcomes);
};

// The first of `count` running sums that is over the target, as the last must be. It counts every eighth sum that the
// target has passed, and then the rest. Doubles that are not negative order as their bits do, which compare faster.
inline std::size_t first_over(double target, const double* sums, std::size_t count) {
  const auto passed = [&](std::size_t j) {
    return std::bit_cast<std::uint64_t>(sums[j]) <= std::bit_cast<std::uint64_t>(target);
  };
  std::size_t found = 0;
  if (count <= 8) {
    for (std::size_t j = 0; j + 1 < count; ++j) found += passed(j);
    return found;
  }
  for (std::size_t j = 7; j < count; j += 8) found += passed(j);
  const std::size_t first = std::min(8 * found, count - 8);
  found = first;
#pragma GCC unroll 7
  for (std::size_t j = 0; j < 7; ++j) found += passed(first + j);
  return found;
}

// `remove_clock` for a lone lane.
inline void remove_alone(const ClockRows& clocks, double rank, double* rows) {
  if (!(rank < rows[clocks.used])) return;
  --rows[clocks.used];
  double* numbers = rows + clocks.first;
  if (clocks.count == 1) return void(*numbers = HUGE_VAL);
  const auto gone = static_cast<int>(rank), last = static_cast<int>(rows[clocks.used]);
  std::copy(numbers + gone + 1, numbers + last + 1, numbers + gone);
  numbers[last] = HUGE_VAL;
  if (double* beside = rows + clocks.beside; clocks.beside)
    std::copy(beside + gone + 1, beside + last + 1, beside + gone);
}

// What `count` calls of `draw` would give a lone lane. Drawn together, they take their logarithms side by side.
// The count is a multiple of 8.
void draw_ahead(double* stream, double* waits, double* uniforms, std::size_t count);

// The narrowest kernels of the current instruction set that have room for `lanes`, or else its widest. Rows must be
// aligned to 64 bytes.
const LaneKernels& lane_kernels(std::size_t lanes);

}  // namespace clockrace
