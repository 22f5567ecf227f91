// A priority queue of firing times, at constant cost per entry whatever their number and spread.
#pragma once

#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace clockrace {

// There is no decrease-key: a caller checks each entry against its own firing-time column, and purges with erase_if
// when stale entries outnumber live ones. Any time but NaN may be pushed, also one before the last top(). Equal times
// come out in an order that depends only on the calls made since clear().
//
// The entries lie in three tiers, each no later than the next:
//   run     the earliest few, sorted. It is empty only when the queue is, and is all that a small queue has.
//   heap    what came before the wheel's base but did not fit the run. Steady use of it rebuilds the wheel.
//   wheel   a hierarchical timing wheel (Varghese and Lauck 1987) on the bits of the time. An entry's level is the
//           highest 6-bit digit in which it differs from the base, and its bucket is its value of that digit.
class ClockQueue {
 public:
  struct Entry {
    double time;
    std::uint32_t id;
    std::uint32_t stamp;  // the caller's, for example to tell apart two uses of one id
  };

  bool empty() const { return run_size_ == 0; }
  std::size_t size() const { return run_size_ + heap_.size() + wheel_size_; }

  const Entry& top() const {
    assert(!empty());
    return run_[run_size_ - 1];
  }

  // False only if no other entry has the top's time.
  bool top_may_tie() const { return run_size_ > 1 ? run_[run_size_ - 2].time == top().time : size() > 1; }

  // The next few entries, latest first, for a caller to prefetch what they refer to.
  std::span<const Entry> at_hand() const { return {run_.data(), run_size_}; }

  void pop() {
    assert(!empty());
    if (--run_size_ == 0) refill();
  }

  void push(double time, std::uint32_t id, std::uint32_t stamp = 0) {
    assert(!std::isnan(time));
    if (key_of(time) >= base_) {
      place(time, id, stamp, base_);
      ++wheel_size_;
    } else if (run_size_ < run_capacity && heap_.empty()) [[likely]] {
      insert_in_run({time, id, stamp});
    } else {
      push_crowded({time, id, stamp});
    }
  }

  // Keeps the memory.
  void clear();

  // Removes the entries for which stale(entry) holds, in linear time.
  template <class Predicate>
  void erase_if(Predicate stale) {
    take_all();
    std::erase_if(loose_, stale);
    rebuild();
  }

 private:
  static constexpr std::uint32_t digit_bits = 6, fan = 1 << digit_bits, levels = 11;
  static constexpr std::uint32_t chunk = 16, batch = 32, run_capacity = 48;
  static constexpr std::uint64_t no_wheel = ~std::uint64_t{0};

  // A stack of chunks in the pool, of which only the newest may be partly filled.
  struct Bucket {
    std::uint32_t end = 0;  // one past the newest entry
    std::uint32_t size = 0;
  };

  // An integer that orders as the time does.
  static std::uint64_t key_of(double time) {
    const auto bits = std::bit_cast<std::int64_t>(time);
    return static_cast<std::uint64_t>(bits ^ (bits >> 63 | INT64_MIN));
  }

  // Passes over the whole run, since stopping at the entry's place would be a mispredicted branch.
  void insert_in_run(Entry entry) {
    std::size_t place = run_size_++;
    for (std::size_t i = place; i > 0; --i) {
      const std::size_t earlier = run_[i - 1].time < entry.time;
      run_[i] = run_[i - earlier];
      place -= earlier;
    }
    run_[place] = entry;
  }

  // Takes the fields apart: an entry built on the stack and copied whole would stall on store forwarding.
  void place(double time, std::uint32_t id, std::uint32_t stamp, std::uint64_t base) {
    const std::uint64_t key = key_of(time);
    const auto level = static_cast<std::uint32_t>(63 - std::countl_zero((key ^ base) | 1)) * 43 >> 8;  // / 6
    const auto digit = static_cast<std::uint32_t>(key >> level * digit_bits) % fan;
    Bucket& bucket = buckets_[level * fan + digit];
    // A bucket always owns a chunk with room in it, so this branch is taken once in `chunk` times.
    const std::uint32_t slot = bucket.end++;
    pool_[slot] = {time, id, stamp};
    ++bucket.size;
    occupied_[level] |= std::uint64_t{1} << digit;
    if (slot % chunk == chunk - 1) [[unlikely]]
      extend(bucket);
  }

  void extend(Bucket& bucket);
  template <class Visit>
  void drain(std::uint32_t level, std::uint32_t digit, Visit visit);
  void push_crowded(Entry entry);
  void refill();
  void refill_from_wheel();
  void cascade(std::uint32_t level, std::uint32_t digit);
  void take_ties(Bucket& bucket);
  void sort_into_run(const Entry* entries, std::uint32_t count);
  void take_all();
  void rebuild();

  std::uint32_t run_size_ = 0;
  std::uint64_t base_ = no_wheel;  // no key in the wheel is less, and no key outside it is greater
  std::size_t wheel_size_ = 0, heap_pushes_ = 0;
  std::array<std::uint64_t, levels> occupied_{};
  std::vector<Entry> heap_, pool_, loose_;
  std::vector<Bucket> buckets_;
  std::vector<std::uint32_t> older_;       // for each chunk, the one below it in its bucket or in the free list
  std::uint32_t free_ = 0;                 // chunk 0 is never free, so 0 ends the list
  std::array<Entry, run_capacity> run_{};  // latest first
};

}  // namespace clockrace
