#pragma once

#include <clockrace/io/report/sample.hpp>

#include <oneapi/tbb/parallel_for.h>

namespace clockrace {

using CellValues = std::span<const double>;

// Calls work(cell, its values). Cells that share a cache line are gathered together, on one thread.
template <class Work>
void for_each_cell(const Batch& batch, Work work) {
  constexpr std::size_t line = 8, rows_ahead = 16, worth_sharing = 1 << 15;
  const auto some = [&](std::size_t group) {
    const std::size_t first = group * line, width = std::min(line, batch.cells - first);
    const std::size_t rows = batch.rows, cells = batch.cells;
    thread_local std::vector<double> scratch;
    if (scratch.size() < width * rows) scratch.resize(width * rows);
    double* columns = scratch.data();
    for (std::size_t row = 0; row < rows; ++row) {
      const double* values = batch.values.data() + row * cells + first;
      if (row + rows_ahead < rows) __builtin_prefetch(values + rows_ahead * cells + width - 1);
      for (std::size_t i = 0; i < width; ++i) columns[i * rows + row] = values[i];
    }
    for (std::size_t i = 0; i < width; ++i) work(first + i, CellValues(columns + i * rows, rows));
  };
  const std::size_t groups = (batch.cells + line - 1) / line;
  if (batch.values.size() >= worth_sharing) return tbb::parallel_for(std::size_t{0}, groups, some);
  for (std::size_t group = 0; group < groups; ++group) some(group);
}

}  // namespace clockrace
