#pragma once

#include <list>
#include <mutex>
#include <vector>

namespace clockrace {

// Lends the item that came back last, whose memory is the likeliest to be cached, and makes one only if none is idle.
template <class Item>
class Pool {
 public:
  template <class... Arguments>
  Item& borrow(const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return all_.emplace_back(arguments...);
    Item& item = *idle_.back();
    idle_.pop_back();
    return item;
  }

  void give_back(Item& item) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(&item);
  }

  template <class Visit>
  void for_each(Visit visit) {
    const std::lock_guard lock(mutex_);
    for (Item& item : all_) visit(item);
  }

 private:
  std::mutex mutex_;
  std::list<Item> all_;
  std::vector<Item*> idle_;
};

}  // namespace clockrace
