#include <clockrace/runtime/drivers/lanes/lane_queues.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/tokens/making.hpp>

namespace clockrace {

LaneQueues::LaneQueues(const Net& net, const std::optional<QueuePlan>& plan) : net_(net) {
  if (!plan) return;
  plan_ = &*plan;
  count_ = static_cast<std::uint32_t>(plan->queues.size());
  for (const QueuePlan::Queue& queue : plan->queues) queues_.insert(queues_.end(), most_lanes, TokenQueue(queue));
}

void LaneQueues::start(std::size_t seat, State state, Variates& variates) {
  for (std::uint32_t q = 0; q < count_; ++q) {
    const QueuePlan::Queue& queue = plan_->queues[q];
    const std::uint32_t kind = net_.blocks[queue.block].token_kind;
    at(q, seat).reset(state);
    for (std::size_t added = 1; static_cast<double>(added) <= state[queue.slot]; ++added) {
      poll_interrupt(added);
      if (kind != none) {
        PlainEffects effects{net_, state};
        make_token(net_, kind, state, variates, effects);
        check_attributes(net_, net_.blocks[net_.token_kinds[kind].view], state);
      }
      give({q, queue.view}, seat, state);
    }
  }
}

double LaneQueues::order_of(const QueuePlan::Queue& queue, Row view, State state) const {
  for (std::uint32_t k = view_slot::id; view != queue.view && k < view_slot::id + queue.attributes; ++k)
    state[queue.view + k] = state[view + k];
  if (!queue.order_needs.empty()) refresh(net_, queue.order_needs, state);
  return order_in(net_.blocks[queue.block], queue.slot, state);
}

void LaneQueues::release(std::size_t seat) {
  for (std::uint32_t q = 0; q < count_; ++q) at(q, seat).release();
}

std::size_t LaneQueues::room(std::size_t seat) {
  std::size_t total = 0;
  for (std::uint32_t q = 0; q < count_; ++q) total += at(q, seat).room();
  return total;
}

void LaneQueues::even_out(std::span<const std::size_t> seats) {
  for (std::uint32_t q = 0; q < count_; ++q) {
    std::size_t most = 0;
    for (const std::size_t seat : seats) most = std::max(most, at(q, seat).room());
    if (most > QueuePlan::short_room) continue;
    for (const std::size_t seat : seats)
      while (at(q, seat).room() < most) at(q, seat).grow();
  }
}

}  // namespace clockrace
