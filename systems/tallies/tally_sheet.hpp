// What one replicate's tallies have taken. It is kept apart until the replicate ends, since that may yet fail.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/tallies/bins.hpp>

#include <array>

namespace clockrace {

// Deviations are from the first value, which keeps a small spread about a large mean accurate.
struct TallyCell {
  std::uint64_t count = 0;
  double sum = 0, least = infinity, greatest = -infinity;
  double first = 0, deviations = 0, squared_deviations = 0;
};

// Values wait in a buffer, so that a firing only stores one, and the cache misses of binning them overlap.
class TallySheet {
 public:
  void clear(std::size_t cells);

  void add(std::uint32_t cell, double value) {
    buffer_[buffered_++] = {value, cell};
    if (buffered_ == buffer_.size()) [[unlikely]]
      drain(bins_);
  }

  const std::vector<TallyCell>& so_far() {
    drain(bins_);
    return cells_;
  }
  // Adds the bins of all its values to `pooled`, and returns its cells.
  const std::vector<TallyCell>& finish(BinCounter& pooled);

 private:
  struct Taken {
    double value;
    std::uint32_t cell;
  };

  void drain(BinCounter& bins);

  std::size_t buffered_ = 0;
  std::array<Taken, 256> buffer_{};
  std::vector<TallyCell> cells_;
  BinCounter bins_;
};

[[noreturn]] void fail_tally(const Net& net, const Step& step, double value);

// Throws PathFailure unless the value is finite.
inline void take_value(const Net& net, const Step& step, std::size_t row, double value, TallySheet& sheet) {
  if (!std::isfinite(value)) [[unlikely]]
    fail_tally(net, step, value);
  sheet.add(static_cast<std::uint32_t>(step.cell[row]), value);
}

}  // namespace clockrace
