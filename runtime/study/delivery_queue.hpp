#pragma once

#include <clockrace/runtime/study/pipeline.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>

namespace clockrace {

// From the workers to the calling thread. Both sides sleep when they wait.
class DeliveryQueue {
 public:
  // Waits while the queue is full. A closed queue drops the delivery.
  void push(Delivery delivery) {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return closed_ || (bytes_ < most_bytes && waiting_.size() < most_deliveries); });
    if (closed_) return;
    bytes_ += delivery.bytes;
    waiting_.push_back(std::move(delivery));
    ready_.notify_one();
  }

  // Returns one with no `store` if none comes in time, and nothing once the queue is closed and empty.
  std::optional<Delivery> pop(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    if (!ready_.wait_for(lock, patience, [&] { return closed_ || !waiting_.empty(); })) return Delivery{};
    if (waiting_.empty()) return std::nullopt;
    Delivery delivery = std::move(waiting_.front());
    waiting_.pop_front();
    bytes_ -= delivery.bytes;
    room_.notify_one();
    return delivery;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    room_.notify_all();
    ready_.notify_all();
  }

 private:
  static constexpr std::size_t most_bytes = 8 << 20, most_deliveries = 1024;

  std::mutex mutex_;
  std::condition_variable room_, ready_;
  std::deque<Delivery> waiting_;
  std::size_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace clockrace
