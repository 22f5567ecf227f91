#include <clockrace/systems/tallies/tally_sheet.hpp>

#include <clockrace/systems/messages/failure.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

void add_value(TallyCell& cell, double value) {
  if (cell.count++ == 0) cell.first = value;
  cell.sum += value;
  cell.least = std::min(cell.least, value);
  cell.greatest = std::max(cell.greatest, value);
  const double deviation = value - cell.first;
  cell.deviations += deviation;
  cell.squared_deviations += deviation * deviation;
}

}  // namespace

void TallySheet::clear(std::size_t cells) {
  buffered_ = 0;
  cells_.assign(cells, {});
  bins_.clear();
}

void TallySheet::drain(BinCounter& bins) {
  for (const Taken& taken : std::span(buffer_).first(buffered_)) {
    add_value(cells_[taken.cell], taken.value);
    bins.add(bin_key(taken.cell, taken.value), 1);
  }
  buffered_ = 0;
}

const std::vector<TallyCell>& TallySheet::finish(BinCounter& pooled) {
  drain(pooled);
  for (const Bin& bin : bins_.bins()) pooled.add(bin.key, bin.count);
  return cells_;
}

void fail_tally(const Net& net, const Step& step, double value) {
  throw PathFailure(Status::bad_value,
                    fmt::format("the value of the tally '{}' is {}; its `when` can leave such firings out",
                                net.layout.tallies[step.tally].name, std::isnan(value) ? "not a number" : "infinite"));
}

}  // namespace clockrace
