// Where a study's blocks come from.
#pragma once

#include <clockrace/runtime/study/tiling.hpp>

#include <atomic>
#include <deque>
#include <limits>
#include <mutex>
#include <vector>

namespace clockrace {

// Every member may be called from any thread.
class PathSource {
 public:
  static constexpr std::uint64_t no_limit = std::numeric_limits<std::uint64_t>::max();

  virtual ~PathSource() = default;

  // Up to `wanted` paths, later than any given before. Empty when none is left.
  virtual Range take(std::uint64_t wanted) = 0;

  // Gives up on `path` and all later ones. Blocks that hold no other are cancelled.
  void stop_at(std::uint64_t path);
  std::uint64_t limit() const { return limit_; }

 private:
  std::atomic<std::uint64_t> limit_ = no_limit;
};

// Deals out ranges known in advance.
class PathQueue : public PathSource {
 public:
  // `ranges` ascend. A block at least as large as a tile ends where a tile does.
  PathQueue(const std::vector<Range>& ranges, detail::Tiling tiles, std::uint64_t lanes, std::uint64_t threads);

  Range take(std::uint64_t wanted) override { return take_share(wanted, threads_); }

  // For one of `takers` equals. Shares shrink towards the end, so that all finish together.
  Range take_share(std::uint64_t wanted, std::uint64_t takers);

 private:
  std::mutex mutex_;
  std::deque<Range> ranges_;
  detail::Tiling tiles_;
  std::uint64_t lanes_, threads_, total_ = 0, left_ = 0;
};

// Removes up to `wanted` paths from the front of `from`, in whole tiles if there is room for one.
Range cut_block(Range& from, std::uint64_t wanted, const detail::Tiling& tiles);

}  // namespace clockrace
