// Lanes that stop, fail, meet an `at` time or a tie, or are due for a review of the limits.
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>
#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {

void LaneDriver::attend(std::size_t lane) {
  const State state = table_.state(lane);
  if (plan_.stop && state[plan_.stop] != 0) job_->stop(lane, state[plan_.draw.previous_time]);
  if (!is_live(lane)) return;
  refresh(net_, plan_.scalar_needs, state);
  if (!(state[plan_.watch.total] <= net_.max_hazard) ||
      (plan_.window.width && state[plan_.window.width] < narrowest_window))
    diagnose(lane);
  if (!is_live(lane) || !pass_target(lane)) return;
  for (const LaneIntegral& integral : plan_.integrals)
    if (integral.in_time) state[integral.slot] += area(lane, integral, state[slot::time]);
  for (const LanePeak& peak : plan_.peaks)
    if (peak.in_time)
      peak.in_time->search(peak.slots, state[plan_.draw.previous_time], state[slot::time], true, state, peak.element);
  if (plan_.contested && state[plan_.contested] != 0 && !settle_contest(lane)) return;
  if (state[plan_.watch.events] >= state[plan_.watch.review_at]) review(lane, pending_outcome(lane));
}

// Throws for a bad weight or hazard, unless the fault lies after the horizon.
void LaneDriver::diagnose(std::size_t lane) {
  const State state = table_.state(lane);
  const double from = state[plan_.draw.previous_time], step_end = std::exchange(state[slot::time], from);
  if (plan_.instant && state[plan_.instant] != 0) {
    for (std::uint32_t j = 0; j < plan_.immediate_selection.count; ++j)
      if (const Instance x = plan_.outcomes[plan_.immediate_selection.first + j]; can_fire(net_, x, state))
        tie_rank(net_, x, state);
    shrink_weights(state);
  } else {
    check_hazards(state, std::isnan(step_end));
    if (const double time = std::min(step_end, net_.until()); plan_.window.width && time > from) {
      state[slot::time] = time;
      if (!pass_target(lane)) return;
      check_hazards(state, false);
    }
  }
  state[slot::time] = step_end;
}

// The weights are valid, so it is their sum that has overflowed. Only their ratios matter.
void LaneDriver::shrink_weights(State state) const {
  const Selection& selection = plan_.immediate_selection;
  for (std::uint32_t j = 0; j < selection.count; ++j) {
    const Channel& way = plan_.immediates[j];
    state[selection.sums + j + 1] =
        state[selection.sums + j] + safe_weight_scale * (way.constant ? way.rate : state[way.rate_row]);
  }
  state[selection.target] = state[plan_.draw.uniform] * state[selection.total()];
}

void LaneDriver::check_hazards(State state, bool lost_time) {
  HazardTally tally;
  for (const Instance instance : std::span(plan_.outcomes).subspan(1, plan_.hazards.size())) {
    const double hazard = written_hazard(net_.families[instance.family], state, instance.row);
    if (!(hazard >= 0)) fail_hazard(net_, instance, hazard);
    tally.add(instance, hazard);
  }
  tally.check(net_);
  if (plan_.window.width && state[plan_.window.width] < narrowest_window)
    fail_hazard(net_, plan_.outcomes[plan_.hazards.size()], 0);
  // The vector and scalar forms of a function can differ in the last digit, and so in the sign of a hazard near 0.
  if (lost_time) fail_hazard(net_, tally.largest(), NAN);
}

// Enters each delay that has clocks due into the tie, with its number as the id. A queue's rows show only two of them.
void LaneDriver::enter_clocks(std::size_t lane) {
  const State state = table_.state(lane);
  for (const LaneDelay& delay : plan_.delays) {
    const double due = delay.queue != none && delay.can_tie
                           ? queues_.at(delay.queue, seats_[lane]).count_due(delay.in_queue, state)
                           : LaneClocks::count_due(delay, state);
    if (due == 0) continue;
    const TieRank rank = tie_rank(net_, delay.instance, state);
    ties_.push(delay.number, rank.priority, rank.weight, own(lane).variates.exponential() / due);
  }
}

// Draws one of the `at` firings and clocks that are due. A clock is left for the kernels to fire; returns whether it is
// one.
bool LaneDriver::settle_contest(std::size_t lane) {
  const State state = table_.state(lane);
  Seat& seat = own(lane);
  const auto first_scheduled = static_cast<std::uint32_t>(plan_.delays.size());
  ties_.clear();
  seat.schedule.enter(state, ties_, first_scheduled, seat.variates);
  if (plan_.clocks.second) enter_clocks(lane);
  const bool is_clock = !ties_.empty() && ties_.top().id < first_scheduled;
  if (is_clock) {
    const LaneDelay& delay = plan_.delays[ties_.top().id];
    state[plan_.changes.forced] = delay.outcome;
    if (delay.queue == none) {
      seat.clocks.choose_due(delay, state, seat.variates);
    } else if (delay.can_tie) {
      queues_.at(delay.queue, seats_[lane]).choose_due(delay.in_queue, seat.variates);
    }
  } else if (ties_.empty()) {
    seat.schedule.end_instant();
  } else {
    fire_scheduled(lane, seat.schedule.take(ties_.top().id - first_scheduled));
  }
  if (plan_.changes.forced && !is_clock) state[plan_.changes.forced] = 0;
  if (plan_.next_at) state[plan_.next_at] = seat.schedule.next();
  return is_clock;
}

void LaneDriver::fire_scheduled(std::size_t lane, Instance instance) {
  const State state = table_.state(lane);
  require_room_to_fire(net_, instance, state);
  if (state[plan_.watch.events] >= state[plan_.watch.review_at]) review(lane, instance);
  for (const Arc& arc : net_.families[instance.family].arcs) state[arc.place[instance.row]] += arc.change[instance.row];
  ++state[plan_.watch.events];
  if (EventLog* log = log_.of(lane)) log->add(state[slot::time], instance.family, instance.row, -1);
  try {
    act(lane, net_.families[instance.family].actions, instance.row);
  } catch (const PathFailure& failure) {
    throw blame(net_, instance, failure);
  }
}

Instance LaneDriver::pending_outcome(std::size_t lane) {
  for (const Selection& selection : plan_.changes.selections)
    for (std::uint32_t j = 0; j < selection.count; ++j)
      if (at(selection.target, lane) < at(selection.sums + 1 + j, lane)) return plan_.outcomes[selection.first + j];
  return plan_.delays.empty() ? Instance{} : outcome_in(plan_.changes.forced, lane);
}

// The kernels check no limit. A review comes before the first firing that could pass one.
void LaneDriver::review(std::size_t lane, Instance next) {
  if (next.family == none) return;
  const State state = table_.state(lane);
  if (state[plan_.watch.events] >= net_.max_events) fail_max_events(net_, next);
  require_room_to_fire(net_, next, state);
  if (own(lane).instant.endless(net_, state, state[slot::time], state[plan_.watch.events]))
    fail_endless_instant(net_, next);
  if (leaps_ && state[plan_.watch.events] >= leaps_->next_check(seats_[lane]) && leaps_->check(lane, seats_[lane]))
    has_leaping_ = true;
  plan_review(lane);
}

void LaneDriver::plan_review(std::size_t lane) {
  at(plan_.watch.review_at, lane) = infinity;
  bring_review_forward(lane);
}

void LaneDriver::bring_review_forward(std::size_t lane) {
  double most = 0;
  for (const std::uint32_t slot : plan_.growing) most = std::max(most, at(slot, lane));
  const double safe = std::min(InstantWatch::interval, std::floor((largest_count - most) / plan_.largest_gain));
  double& review_at = at(plan_.watch.review_at, lane);
  review_at = std::min({review_at, at(plan_.watch.events, lane) + safe, net_.max_events});
  if (leaps_) review_at = std::min(review_at, leaps_->next_check(seats_[lane]));
}

}  // namespace clockrace
