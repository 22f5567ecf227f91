// Moves and serves the tokens of the lanes' queues, for many lanes in one loop.
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>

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

void LaneDriver::serve(const LaneDelay& delay) {
  const LaneKernels& kernels = table_.kernels();
  const QueuePlan::Delay& queued = plan_.queues->queues[delay.queue].delays[delay.in_queue];
  for_each_live(kernels.less(delay.wanted, queued.served, table_.rows()), [&](std::size_t lane) {
    const State state = table_.state(lane);
    while (state[delay.wanted] < state[queued.served])
      queues_.at(delay.queue, seats_[lane]).suspend_newest(delay.in_queue, state);
  });
  for_each_live(kernels.less(queued.served, delay.wanted, table_.rows()), [&](std::size_t lane) {
    const State state = table_.state(lane);
    TokenQueue& queue = queues_.at(delay.queue, seats_[lane]);
    const auto duration = [&](TokenQueue::Token token) {
      if (!queued.duration) return own(lane).clocks.draw(delay, state, own(lane).variates);
      queue.show(token, state, queued.view);
      return own_duration(net_, delay.instance, *queued.duration, state);
    };
    do {
      queue.serve_next(delay.in_queue, state, duration);
    } while (state[queued.served] < state[delay.wanted]);
  });
}

void LaneDriver::find_real_times() {
  table_.run(plan_.queues->real_times);
  if (!plan_.queues->bad_speed) return;
  for_each_live(table_.kernels().equal(plan_.queues->bad_speed, 1, table_.rows()), [&](std::size_t lane) {
    const State state = table_.state(lane);
    refresh(net_, plan_.scalar_needs, state);
    for (const LaneDelay& delay : plan_.delays)
      if (delay.speed && state[delay.speed] != 0) pace_of(net_, delay.instance, state);  // it throws
  });
}

void LaneDriver::dequeue(LaneMask lanes, const QueuePlan::Take& take) {
  for_each_lane(lanes & live_, [&](std::size_t lane) {
    const State state = table_.state(lane);
    Seat& seat = own(lane);
    TokenQueue& queue = queues_.at(take.queue, seats_[lane]);
    const TokenQueue::Token token = queue.choose(take, seat.variates);
    if (take.is_logged) seat.token_number = queue.number(token);
    if (take.view) queue.show(token, state, take.view);
    if (take.waited) state[take.waited] = queue.waited(token, take, state[slot::time]);
    queue.remove(token, state);
  });
}

void LaneDriver::log_id(std::size_t lane, std::uint32_t column, Row view) {
  if (EventLog* log = log_.of(lane); log && column != none) log->add_id(column, at(view + view_slot::id, lane));
}

void LaneDriver::log_taken(std::size_t lane, std::size_t outcome) {
  EventLog* log = log_.of(lane);
  if (!log) return;
  const std::vector<QueuePlan::Take>& takes = plan_.queues->firings[outcome].takes;
  const Instance instance = plan_.outcomes[outcome];
  log->add(at(slot::time, lane), instance.family, instance.row, takes.empty() ? -1 : own(lane).token_number);
  for (const QueuePlan::Take& take : takes) log_id(lane, take.id_column, take.view);
}

void LaneDriver::check_views(LaneMask lanes, Instance instance, const Block& view) {
  for_each_blamed(lanes, {instance}, [&](std::size_t lane) { check_attributes(net_, view, table_.state(lane)); });
}

void LaneDriver::make_tokens(LaneMask lanes, Instance instance, std::uint32_t kind) {
  const TokenKind& made = net_.token_kinds[kind];
  const Block& view = net_.blocks[made.view];
  for_each_lane(lanes, [&](std::size_t lane) { at(view.first + view_slot::id, lane) = ++at(net_.tokens_made, lane); });
  run_action(lanes, {instance, &made}, plan_.queues->makers[kind], made.steps, 0);
  check_views(lanes, instance, view);
}

void LaneDriver::move_tokens(LaneMask lanes, std::size_t outcome) {
  const QueuePlan::Firing& firing = plan_.queues->firings[outcome];
  const Instance instance = plan_.outcomes[outcome];
  for (const QueuePlan::Take& take : firing.takes) dequeue(lanes, take);
  if (log_.is_used()) for_each_lane(lanes, [&](std::size_t lane) { log_taken(lane, outcome); });
  for (const std::uint32_t kind : firing.made) make_tokens(lanes, instance, kind);
  const Family& family = net_.families[instance.family];
  if (!family.actions.empty()) run_action(lanes, {instance}, plan_.actions[outcome], family.actions, instance.row);
  for (const std::uint32_t view : firing.assigned_views) check_views(lanes, instance, net_.blocks[view]);
  for (const QueuePlan::Give& give : firing.gives)
    for_each_blamed(lanes, {instance}, [&](std::size_t lane) {
      queues_.give(give, seats_[lane], table_.state(lane));
      if (log_.is_used()) log_id(lane, give.id_column, give.view);
    });
}

// The lanes with shorter queues wait for the one with the longest, so that all cannot grow as far as one may.
LaneMask LaneDriver::crowded_out() {
  constexpr std::size_t most_tokens = 1 << 23;
  std::size_t total = 0, most = 0, fullest = 0;
  for_each_lane(live_, [&](std::size_t lane) {
    const std::size_t room = queues_.room(seats_[lane]);
    total += room;
    if (room > most) fullest = lane;
    most = std::max(most, room);
  });
  return total > most_tokens ? live_ & ~lane_bit(fullest) : 0;
}

void LaneDriver::advance_with_queues() {
  constexpr int most_steps = 256;
  if (live_ == first_lanes(width_)) queues_.even_out(std::span(seats_).first(width_));
  set_aside(crowded_out());
  for (int step = 0; step < most_steps && !vacant_; ++step) step_all();
  bring_back();
}

}  // namespace clockrace
