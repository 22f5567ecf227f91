#include <clockrace/runtime/study/path_source.hpp>

namespace clockrace {

void PathSource::stop_at(std::uint64_t path) {
  std::uint64_t old = limit_;
  while (path < old && !limit_.compare_exchange_weak(old, path)) {
  }
}

Range cut_block(Range& from, std::uint64_t wanted, const detail::Tiling& tiles) {
  Range block{from.first, from.first + std::min(wanted, from.size())};
  if (block.end < from.end && wanted >= tiles.size) block.end = tiles.tile(block.end).first;
  from.first = block.end;
  return block;
}

PathQueue::PathQueue(const std::vector<Range>& ranges, detail::Tiling tiles, std::uint64_t lanes, std::uint64_t threads)
    : tiles_(tiles), lanes_(lanes), threads_(threads) {
  for (const Range& range : ranges) {
    if (range.empty()) continue;
    ranges_.push_back(range);
    total_ += range.size();
  }
  left_ = total_;
}

Range PathQueue::take_share(std::uint64_t wanted, std::uint64_t takers) {
  const std::lock_guard lock(mutex_);
  if (ranges_.empty() || ranges_.front().first >= limit()) return {};
  if (takers > 1) {
    const std::uint64_t least = std::min(lanes_, divide_up(total_, takers));
    wanted = std::min(wanted, std::max(least, left_ / (2 * takers) / least * least));
  }
  const Range block = cut_block(ranges_.front(), wanted, tiles_);
  if (ranges_.front().empty()) ranges_.pop_front();
  left_ -= block.size();
  return block;
}

}  // namespace clockrace
