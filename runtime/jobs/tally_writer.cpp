#include <clockrace/runtime/jobs/tally_writer.hpp>

#include <algorithm>

namespace clockrace {
namespace {

// Beside tally_statistics.
std::array<double, tally_statistics.size()> statistics_of(const TallyCell& cell) {
  if (cell.count == 0) return {0, 0, NAN, NAN, 0};
  const auto count = static_cast<double>(cell.count);
  const double squares = cell.squared_deviations - cell.deviations / count * cell.deviations;
  return {count, cell.sum, cell.least, cell.greatest, std::max(squares, 0.0)};
}

}  // namespace

TallyWriter::TallyWriter(const ResultLayout& layout) : layout_(layout) {
  for (const Variable& tally : layout.tallies) cells_ += tally.elements;
}

void TallyWriter::begin(ResultBlock& block) {
  block_ = &block;
  pooled_.clear();
}

TallySheet& TallyWriter::start_path(std::size_t seat) {
  if (seat >= sheets_.size()) sheets_.resize(seat + 1);
  sheets_[seat].clear(cells_);
  return sheets_[seat];
}

void TallyWriter::finish_path(std::size_t seat, std::size_t path) {
  BinCounter& pooled = pooled_[(block_->first + path) / layout_.replicates];
  auto cell = sheets_[seat].finish(pooled).begin();
  for (std::size_t tally = 0; tally < layout_.tallies.size(); ++tally) {
    const std::size_t elements = layout_.tallies[tally].elements;
    for (std::size_t element = 0; element < elements; ++element) {
      const auto statistics = statistics_of(*cell++);
      for (std::size_t k = 0; k < statistics.size(); ++k)
        block_->tallies[tally * statistics.size() + k][path * elements + element] = statistics[k];
    }
  }
}

void TallyWriter::flush() {
  for (const auto& [scenario, pooled] : pooled_) {
    std::vector<Bin>& bins = block_->histograms[scenario] = pooled.bins();
    std::ranges::sort(bins, {}, &Bin::key);
  }
}

}  // namespace clockrace
