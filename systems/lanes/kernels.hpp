// The lane driver's passes over its rows. A lane's results depend on that lane alone, and not on the width.
#pragma once

#include <clockrace/components/lane_columns.hpp>

#include <array>
#include <span>

namespace clockrace {

struct DrawRows {
  Row stream = 0;  // the first of four
  Row total = 0, previous_time = 0, target = 0;
  Row uniform = 0, wait = 0;
};

struct WatchRows {
  Row next_sample = 0, total = 0, events = 0, review_at = 0;
  Row flag = 0;  // if not 0
  double max_hazard = 0;
};

struct Attention {
  LaneMask sampling = 0;  // the time has passed the next sample
  LaneMask trouble = 0;   // the total is bad, a review is due or the flag is up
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

  LaneMask (*less)(Row a, Row b, const double* rows);
  LaneMask (*equal)(Row a, double value, const double* rows);
  // Forgets the clocks past the wanted number.
  void (*trim_clocks)(const ClockRows& clocks, double* rows);
  // The least of `count` rows, and how far after the first it is.
  void (*earliest)(Row first, Row count, Row time, Row which, double* rows);
  // Removes the clock whose rank is in the row `rank`, if there is one, and moves the later ones up.
  void (*remove_clock)(const ClockRows& clocks, Row rank, double* rows);
};

// What a lone lane's next calls of `draw` would give. Drawn together, they take their logarithms side by side.
struct DrawsAhead {
  static constexpr std::size_t count = 32;
  std::array<double, count> uniforms{}, waits{};
  std::size_t next = count;
};
void draw_ahead(double* stream, DrawsAhead& draws);

// The narrowest kernels of the current instruction set that have room for `lanes`, or else its widest. Rows must be
// aligned to 64 bytes.
const LaneKernels& lane_kernels(std::size_t lanes);

}  // namespace clockrace
