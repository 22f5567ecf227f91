// The steps of the lanes' queues.
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/tokens/making.hpp>

namespace clockrace {
namespace {

double own_duration(const Net& net, Instance instance, const Formula& duration, State state) {
  check_subscripts(net, instance, duration, state);
  const double value = evaluate(duration, state, instance.row);
  if (!(value >= 0 && value < infinity)) [[unlikely]]
    LawCache().of(net, instance, state);  // it throws
  return value;
}

}  // namespace

[[gnu::always_inline]] inline void LaneDriver::enqueue(std::size_t lane, const QueuePlan::Give& give) {
  const QueuePlan::Queue& queue = plan_.queues->queues[give.queue];
  const State state = table_.state(lane);
  for (std::uint32_t k = view::id; k < view::id + queue.attributes; ++k)
    if (std::isnan(state[queue.view + k] = state[give.view + k])) [[unlikely]]
      fail_attribute(net_, net_.blocks[queue.block].token_kind, k);
  double order = 0;
  if (queue.order) {
    if (!queue.order_needs.empty()) refresh(net_, queue.order_needs, state);
    order = order_in(net_.blocks[queue.block], queue.slot, state);
  }
  own(lane).clocks.queues[give.queue].add(state, give.view, order);
}

void LaneDriver::fill_queues(std::size_t lane) {
  const State state = table_.state(lane);
  for (LaneQueue& queue : own(lane).clocks.queues) queue.reset(state);
  for (std::uint32_t q = 0; q < plan_.queues->queues.size(); ++q) {
    const QueuePlan::Queue& queue = plan_.queues->queues[q];
    const std::uint32_t kind = net_.blocks[queue.block].token_kind;
    for (std::size_t added = 1; static_cast<double>(added) <= state[queue.slot]; ++added) {
      poll_interrupt(added);
      PlainEffects effects{net_, state};
      if (kind != none) make_token(net_, kind, state, own(lane).variates, effects);
      enqueue(lane, {q, queue.view});
    }
  }
}

void LaneDriver::serve(const LaneDelay& delay) {
  const LaneKernels& kernels = table_.kernels();
  const QueuePlan::Line& line = plan_.queues->queues[delay.queue].lines[delay.line];
  for_each_live(kernels.less(delay.wanted, line.served, table_.rows()), [&](std::size_t lane) {
    const State state = table_.state(lane);
    while (state[delay.wanted] < state[line.served])
      own(lane).clocks.queues[delay.queue].suspend_newest(delay.line, state);
  });
  for_each_live(kernels.less(line.served, delay.wanted, table_.rows()), [&](std::size_t lane) {
    const State state = table_.state(lane);
    Seat& seat = own(lane);
    LaneQueue& queue = seat.clocks.queues[delay.queue];
    const auto duration = [&](LaneQueue::Token token) {
      if (!line.duration) return seat.clocks.draw(delay, state, seat.variates);
      queue.show(token, state, line.view);
      return own_duration(net_, delay.instance, *line.duration, state);
    };
    do {
      queue.serve_next(delay.line, state, duration);
    } while (state[line.served] < state[delay.wanted]);
  });
}

void LaneDriver::find_real_times() {
  table_.run(plan_.queues->real_times);
  for_each_live(table_.kernels().equal(plan_.queues->bad_speed, 1, table_.rows()), [&](std::size_t lane) {
    const State state = table_.state(lane);
    refresh(net_, plan_.scalar_needs, state);
    for (const LaneDelay& delay : plan_.delays)
      if (delay.speed && state[delay.speed] != 0) pace_of(net_, delay.instance, state);  // it throws
  });
}

void LaneDriver::dequeue(LaneMask lanes, const QueuePlan::Take& take, bool is_named) {
  for_each_lane(lanes & live_, [&](std::size_t lane) {
    const State state = table_.state(lane);
    Seat& seat = own(lane);
    LaneQueue& queue = seat.clocks.queues[take.queue];
    const LaneQueue::Token token = queue.choose(take, seat.variates);
    if (is_named) seat.token_number = queue.number(token);
    if (take.view) queue.show(token, state, take.view);
    if (take.waited) state[take.waited] = queue.waited(token, take, state[slot::time]);
    queue.remove(token, state);
  });
}

void LaneDriver::log_id(std::size_t lane, std::uint32_t column, Row view) {
  if (EventLog* log = log_.of(lane); log && column != none) log->add_id(column, at(view + view::id, lane));
}

void LaneDriver::log_taken(std::size_t lane, std::size_t outcome) {
  EventLog* log = log_.of(lane);
  if (!log) return;
  const std::vector<QueuePlan::Take>& takes = plan_.queues->firings[outcome].takes;
  const Instance instance = plan_.outcomes[outcome];
  log->add(at(slot::time, lane), instance.family, instance.row, takes.empty() ? -1 : own(lane).token_number);
  for (const QueuePlan::Take& take : takes) log_id(lane, take.id_column, take.view);
}

void LaneDriver::move_tokens(LaneMask lanes, std::size_t outcome) {
  const QueuePlan::Firing& firing = plan_.queues->firings[outcome];
  const Instance instance = plan_.outcomes[outcome];
  for (const QueuePlan::Take& take : firing.takes) dequeue(lanes, take, &take == firing.takes.data());
  if (log_.is_used()) for_each_lane(lanes, [&](std::size_t lane) { log_taken(lane, outcome); });
  for (const std::uint32_t kind : firing.made) {
    const Row id = net_.blocks[net_.token_kinds[kind].view].first + view::id;
    for_each_lane(lanes, [&](std::size_t lane) { at(id, lane) = ++at(net_.tokens_made, lane); });
    run_action(lanes, instance, plan_.queues->makers[kind], net_.token_kinds[kind].steps, 0);
  }
  const Family& family = net_.families[instance.family];
  if (!family.actions.empty()) run_action(lanes, instance, plan_.actions[outcome], family.actions, instance.row);
  for (const QueuePlan::Give& give : firing.gives)
    for_each_blamed(lanes, instance, [&](std::size_t lane) {
      enqueue(lane, give);
      if (log_.is_used()) log_id(lane, give.id_column, give.view);
    });
}

// The lanes with shorter queues wait for the one with the longest, so that all cannot grow as far as one may.
LaneMask LaneDriver::crowded_out() {
  constexpr std::size_t most_tokens = 1 << 23;
  std::size_t total = 0, most = 0, fullest = 0;
  for_each_lane(live_, [&](std::size_t lane) {
    std::size_t room = 0;
    for (const LaneQueue& queue : own(lane).clocks.queues) room += queue.room();
    total += room;
    if (room > most) fullest = lane;
    most = std::max(most, room);
  });
  return total > most_tokens ? live_ & ~lane_bit(fullest) : 0;
}

void LaneDriver::advance_with_queues() {
  constexpr int most_steps = 256;
  set_aside(crowded_out());
  for (int step = 0; step < most_steps && !vacant_; ++step) step_all();
  bring_back();
}

}  // namespace clockrace
