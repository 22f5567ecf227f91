// The clocks that fire so soon that only their fine times can order them.
#pragma once

#include <clockrace/systems/time/fine_time.hpp>

#include <vector>

namespace clockrace {

// A heap, which is empty nearly all the time. As with ClockQueue, the caller skips the entries that are stale.
class ImminentQueue {
 public:
  struct Entry {
    FineTime due;
    std::uint32_t id, stamp;
    double beyond = 0;  // orders equal fine times
  };

  bool empty() const { return heap_.empty(); }
  std::size_t size() const { return heap_.size(); }
  const Entry& top() const { return heap_.front(); }
  void clear() { heap_.clear(); }

  void push(const Entry& entry) {
    heap_.push_back(entry);
    std::push_heap(heap_.begin(), heap_.end(), is_later);
  }

  void pop() {
    std::pop_heap(heap_.begin(), heap_.end(), is_later);
    heap_.pop_back();
  }

  template <class Predicate>
  void erase_if(Predicate stale) {
    std::erase_if(heap_, stale);
    std::make_heap(heap_.begin(), heap_.end(), is_later);
  }

 private:
  static bool is_later(const Entry& a, const Entry& b) { return a.due != b.due ? a.due > b.due : a.beyond > b.beyond; }

  std::vector<Entry> heap_;
};

}  // namespace clockrace
