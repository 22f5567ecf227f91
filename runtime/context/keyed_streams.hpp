// Common random numbers: a draw is addressed by whose it is and by its number, so none is stored.
#pragma once

#include <clockrace/runtime/context/indexed_context.hpp>
#include <clockrace/systems/random.hpp>

#include <cmath>
#include <unordered_map>
#include <vector>

namespace clockrace::detail {

class KeyedStreams {
 public:
  // Ties and marks have sequences of their own, so that they never shift a clock's durations.
  enum Use : std::uint64_t { duration, tie, mark };

  void seed(const StreamAddress& address) { address_ = address; }
  void rewind() { counts_.clear(); }
  void freeze() { record_ = counts_; }
  void forget_record() { record_.clear(); }

  Stream take(std::uint64_t stream, Use use) {
    return derive_stream(address_, Purpose::clock, stream, use << 62 | counts_[stream][use]++);
  }
  double exponential(std::uint64_t stream, Use use) { return -std::log(to_uniform(take(stream, use)[0])); }

  // The streams that have drawn more durations than the record holds, in no particular order.
  std::vector<StreamMiss> misses() const {
    std::vector<StreamMiss> found;
    for (const auto& [stream, counts] : counts_) {
      const auto recorded = record_.find(stream);
      const std::uint64_t had = recorded == record_.end() ? 0 : recorded->second[duration];
      if (counts[duration] > had) found.push_back({stream, counts[duration] - had});
    }
    return found;
  }

 private:
  StreamAddress address_;
  std::unordered_map<std::uint64_t, std::array<std::uint64_t, 3>> counts_, record_;
};

}  // namespace clockrace::detail
