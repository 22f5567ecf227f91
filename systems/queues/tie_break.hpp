// Which of the clocks due at one instant goes first: the highest priority, and among equals one drawn in proportion to
// weight.
#pragma once

#include <clockrace/systems/variates.hpp>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <vector>

namespace clockrace {

// The entries of one priority run an exponential race in a time of their own, with their weights as rates. The race has
// no memory, so an entry may join after others have left, and popping an entry that the caller finds stale biases
// nothing. Each priority keeps its own time, which stands still while higher ones go.
class TieBreak {
 public:
  struct Entry {
    double priority, key;
    std::uint32_t id, stamp;
  };

  bool empty() const { return heap_.empty(); }
  std::size_t size() const { return heap_.size(); }
  const Entry& top() const { return heap_.front(); }
  const std::vector<Entry>& entries() const { return heap_; }  // in no order

  // Whether there is a first entry, and no other has its priority.
  bool has_sole_leader() const {
    const auto is_rival = [&](std::size_t child) { return child < size() && heap_[child].priority == top().priority; };
    return !empty() && !is_rival(1) && !is_rival(2);
  }

  void clear() {
    heap_.clear();
    times_.clear();
  }

  // An entry of weight 0 goes after all others of its priority.
  void push(std::uint32_t id, double priority, double weight, Variates& variates, std::uint32_t stamp = 0) {
    push(id, priority, weight, variates.exponential(), stamp);
  }

  // The same from a given Exp(1) variate.
  void push(std::uint32_t id, double priority, double weight, double exponential, std::uint32_t stamp = 0) {
    assert(weight >= 0);
    if (heap_.empty()) scale_ = 1;
    if (weight < 0x1p-900 && weight > 0 && scale_ == 1) [[unlikely]]
      quicken();
    weight *= scale_;
    heap_.push_back({priority, time_of(priority, weight) + exponential / std::abs(weight), id, stamp});
    std::push_heap(heap_.begin(), heap_.end(), GoesAfter{});
  }

  // Removes the top entry and returns its id.
  std::uint32_t pop() {
    const Entry first = top();
    std::pop_heap(heap_.begin(), heap_.end(), GoesAfter{});
    heap_.pop_back();
    while (!times_.empty() && times_.back().priority >= first.priority) times_.pop_back();
    if (heap_.empty()) times_.clear();
    if (!heap_.empty() && top().priority == first.priority && std::isfinite(top().key))
      times_.push_back({first.priority, first.key});
    return first.id;
  }

  template <class Predicate>
  void erase_if(Predicate stale) {
    std::erase_if(heap_, stale);
    std::make_heap(heap_.begin(), heap_.end(), GoesAfter{});
  }

 private:
  struct Time {
    double priority, now;
  };
  struct GoesAfter {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.priority != b.priority ? a.priority < b.priority : a.key > b.key;
    }
  };

  // A variate over a tiny weight would overflow, so all the races run faster. The order is unchanged.
  [[gnu::noinline]] void quicken() {
    scale_ = 0x1p128;
    for (Entry& entry : heap_) entry.key /= scale_;
    for (Time& time : times_) time.now /= scale_;
  }

  double time_of(double priority, double weight) {
    const auto time = std::lower_bound(times_.begin(), times_.end(), priority,
                                       [](const Time& t, double p) { return t.priority < p; });
    if (time == times_.end() || time->priority != priority) return 0;
    if (time->now * weight > 0x1p32) [[unlikely]] {
      // The newcomer's draw would be lost in rounding, so this race counts from 0 again. The order is unchanged.
      for (Entry& entry : heap_)
        if (entry.priority == priority) entry.key -= time->now;
      time->now = 0;
    }
    return time->now;
  }

  std::vector<Entry> heap_;
  std::vector<Time> times_;  // the key last popped, for each priority whose race is under way; lowest priority first
  double scale_ = 1;         // of all weights
};

}  // namespace clockrace
