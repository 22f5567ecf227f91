// The queues of all a driver's seats. Those of one place lie together, as a step visits them one after another.
#pragma once

#include <clockrace/runtime/drivers/lanes/token_queue.hpp>

namespace clockrace {

class LaneQueues {
 public:
  LaneQueues(const Net& net, const std::optional<QueuePlan>& plan);

  TokenQueue& at(std::uint32_t queue, std::size_t seat) { return queues_[queue * most_lanes + seat]; }

  // Gives each queue the tokens that its place starts with. This and the next throw PathFailure.
  void start(std::size_t seat, State state, Variates& variates);
  [[gnu::always_inline]] void give(const QueuePlan::Give& give, std::size_t seat, State state) {
    const QueuePlan::Queue& queue = plan_->queues[give.queue];
    at(give.queue, seat).add(state, give.view, queue.order ? order_of(queue, give.view, state) : 0);
  }
  void release(std::size_t seat);

  // In tokens, of all the seat's queues.
  std::size_t room(std::size_t seat);
  // Gives the short queues of a place the same room, so that a loop over a tournament's rounds is predicted.
  void even_out(std::span<const std::size_t> seats);

 private:
  double order_of(const QueuePlan::Queue& queue, Row view, State state) const;

  const Net& net_;
  const QueuePlan* plan_ = nullptr;
  std::uint32_t count_ = 0;         // for each seat
  std::vector<TokenQueue> queues_;  // by queue, then seat
};

}  // namespace clockrace
