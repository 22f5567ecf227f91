// Multilevel splitting with a fixed number of copies. Each replicate is the root of a tree, which is walked depth
// first, so that only one copy for each level is held.
#pragma once

#include <clockrace/runtime/drivers/sparse/replicate.hpp>

#include <functional>
#include <span>

namespace clockrace {

class Splitter {
 public:
  struct Estimate {
    double reached = 0;            // the leaves at the last level, over the most that there could be
    double events = 0;             // of the copies
    std::span<const double> hits;  // the copies that reached each level; it lasts until the next run
  };

  // Runs a copy until it stops or passes the horizon, or returns false if the work is cancelled first. It is also told
  // the firings of the copies that have ended.
  using Advance = std::function<bool(SparseReplicate&, double)>;

  // Runs a started replicate to its end or its last level. Nothing if it was cancelled. Throws PathFailure.
  std::optional<Estimate> run(const Net& net, SparseReplicate& root, const StreamAddress& address,
                              const Advance& advance);

 private:
  double climb(SparseReplicate& replicate, std::size_t level);

  const Net* net_ = nullptr;
  const Advance* advance_ = nullptr;
  bool cancelled_ = false;
  StreamAddress address_;
  std::uint64_t copies_made_ = 0;
  double events_ = 0;
  std::vector<double> hits_;
  std::vector<std::optional<SparseReplicate>> copies_;  // one for each level
};

}  // namespace clockrace
