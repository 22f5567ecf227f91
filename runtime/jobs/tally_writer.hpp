// Gives each running replicate a sheet for its tallies, and puts those of the finished ones in a block.
#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/systems/tallies/tally_sheet.hpp>

#include <deque>

namespace clockrace {

class TallyWriter {
 public:
  explicit TallyWriter(const ResultLayout& layout);

  void begin(ResultBlock& block);
  // A blank one, which stays where it is.
  TallySheet& start_path(std::size_t seat);
  // A replicate that fails does not get here, and so leaves no trace.
  void finish_path(std::size_t seat, std::size_t path);
  // Gives the block its histograms.
  void flush();

 private:
  const ResultLayout& layout_;
  std::size_t cells_ = 0;
  ResultBlock* block_ = nullptr;
  std::deque<TallySheet> sheets_;               // by seat
  std::map<std::uint64_t, BinCounter> pooled_;  // by scenario
};

}  // namespace clockrace
