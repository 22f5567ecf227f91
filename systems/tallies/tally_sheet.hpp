// What one replicate's tallies have taken. It is kept apart until the replicate ends, since that may yet fail.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/tallies/bins.hpp>

namespace clockrace {

// Deviations are from the first value, which keeps a small spread about a large mean accurate.
struct TallyCell {
  std::uint64_t count = 0;
  double sum = 0, least = infinity, greatest = -infinity;
  double first = 0, deviations = 0, squared_deviations = 0;
};

struct TallySheet {
  std::vector<TallyCell> cells;
  BinCounter bins;
};

[[noreturn]] void fail_tally(const Net& net, const Step& step, double value);

// Throws PathFailure unless the value is finite.
inline void take_value(const Net& net, const Step& step, std::size_t row, double value, TallySheet& sheet) {
  if (!std::isfinite(value)) [[unlikely]]
    fail_tally(net, step, value);
  const auto number = static_cast<std::uint32_t>(step.cell[row]);
  TallyCell& cell = sheet.cells[number];
  if (cell.count++ == 0) cell.first = value;
  cell.sum += value;
  cell.least = std::min(cell.least, value);
  cell.greatest = std::max(cell.greatest, value);
  const double deviation = value - cell.first;
  cell.deviations += deviation;
  cell.squared_deviations += deviation * deviation;
  sheet.bins.add(bin_key(number, value), 1);
}

}  // namespace clockrace
