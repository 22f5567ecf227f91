// The event loop: finding the next firing.
#include <clockrace/runtime/drivers/sparse/replicate_queue.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace {

void SparseReplicate::purge() {
  world_.queue.erase_if([&](const ClockQueue::Entry& entry) { return stale(entry); });
  if (world_.queue.size() > limits::tokens_and_clocks)
    throw PathFailure(Status::bad_count, fmt::format("over {} clocks are running", limits::tokens_and_clocks));
  purge_at_ = std::clamp(4 * world_.queue.size(), least_purge, limits::tokens_and_clocks + world_.queue.size() / 4);
}

// A hazard in t that has turned negative has no candidates, so look at them all once more.
void SparseReplicate::pass_horizon() {
  if (!has_channels_ || world_.plan->channels.timed.empty()) return;
  const double later = std::exchange(world_.now(), world_.until);
  Channels::check_total(world_);
  world_.now() = later;
}

// Draws the time of the next candidate. Before `limit`, it goes straight on past those that are rejected or that only
// change counts, and stops early if it leaves one to fire or runs out of steps. All that is only a short cut: run()
// would do the same.
[[gnu::always_inline]] inline SparseReplicate::Streak SparseReplicate::run_channels(double limit, std::size_t& steps) {
  const ChannelPlan& plan = world_.plan->channels;

  for (double now = world_.now(); channels_.total() > 0; --steps) {
    now += world_.variates.exponential() / channels_.total();
    if (!(now < limit) || steps == 1) return {now};
    world_.now() = now;
    const std::uint32_t channel = channels_.try_candidate(world_);
    if (channel == none) continue;
    const Effect& effect = channel_effect(*world_.plan, channel, slid_);
    if (!effect.possible || effect.pool != none) return {now, channel};
    if (has_functionals_) drifts_.add_channel_jump(world_, channel);
    const bool left_bracket = change_counts(effect, plan.instances[channel]);
    if (has_functionals_) drifts_.review(world_);
    if (left_bracket) review_channels();
  }
  return {infinity};
}

// The same short cut for anonymous tokens, in a net without channels.
[[gnu::always_inline]] inline void SparseReplicate::run_anonymous(double limit, std::size_t& steps) {
  const SparsePlan& plan = *world_.plan;
  for (; steps > 1; --steps) {
    const std::span<const ClockQueue::Entry> hand = world_.queue.at_hand();
    if (hand.size() < 2) return;
    const ClockQueue::Entry entry = hand.back();
    if (kind_of(entry) != Entrant::anonymous || entry.time > limit ||
        hand[hand.size() - 2].time <= end_of_instant(entry.time))
      return;
    if (has_contacts_ && lapsed(detail_of(entry))) {
      world_.queue.pop();
      continue;
    }
    const Effect& effect = anonymous_effect(plan, detail_of(entry), slid_);
    if (!effect.possible) return;
    world_.queue.pop();
    world_.now() = entry.time;
    change_counts(effect, plan.delays.delays[detail_of(entry)].instance);
    if (effect.pool != none) delays_.add_anonymous(world_, effect.pool, Marking::settled);
  }
}

// Moves the time to the next candidate or barrier. There may be nothing to fire there.
[[gnu::always_inline]] inline SparseReplicate::Pending SparseReplicate::find_next(double time, std::size_t& steps) {
  if (!ties_.empty() || gates_.any_due()) return continue_tie();
  if (!world_.imminent.empty()) [[unlikely]]
    return race_imminent();
  if (streaks_ && !has_channels_ && !has_functionals_) run_anonymous(std::min(time, prefetched_until_), steps);
  double queued = first_queued(), barrier = queued, candidate = infinity;
  if (has_channels_) {
    if (!world_.plan->clock_for_each_channel()) {
      const double before = events_;
      const Streak streak = run_channels(streaks_ ? std::min(queued, time) : 0, steps);
      if (streak.channel != none) return {Entrant::channel, streak.channel};
      candidate = streak.time;
      if (events_ != before) queued = first_queued();  // a target may have gone
    }
    barrier = std::min(queued, channels_.window_end());
  }
  world_.now() = std::min(candidate, barrier);
  if (now() > world_.until) {
    pass_horizon();
    return {};
  }
  if (candidate < barrier) return {Entrant::channel, channels_.try_candidate(world_)};
  if (barrier < queued) {
    channels_.pass_window(world_);
    return {};
  }
  const ClockQueue::Entry entry = world_.queue.top();
  world_.queue.pop();
  const bool may_tie =
      kind_of(entry) != Entrant::channel && !world_.queue.empty() && world_.queue.top().time <= end_of_instant(queued);
  if (!may_tie && kind_of(entry) != Entrant::appointment) return untied(entry);
  return begin_instant(entry);
}

SparseReplicate::Progress SparseReplicate::run(double time, std::size_t steps) {
  const bool was_whole = std::exchange(whole_, false);
  Pending next = pending_;
  for (; steps > 0 && !(stopped_ | reached_level_) && now() <= time; --steps) {
    if (next.id == none) next = find_next(time, steps);
    if (next.id != none && now() <= time) fire(std::exchange(next, {}));
  }
  pending_ = next;
  whole_ = was_whole;
  return stopped_ || reached_level_ ? Progress::stopped : now() > time ? Progress::passed : Progress::paused;
}

void SparseReplicate::redraw_all() {
  world_.queue.clear();
  world_.imminent.clear();
  delays_.redraw_all(world_);
  if (has_channels_) channels_.weights().redraw_all(world_);
  gates_.requeue(world_);
}

void SparseReplicate::aim_for(double level) {
  level_ = level;
  check_end();
}

void SparseReplicate::branch(const Stream& stream) {
  log_ = nullptr;
  world_.variates.seed(stream);
  world_.address.seed = stream[0];
  delays_.forget_supplies();
  if (has_channels_) channels_.forget_candidates(world_);
  redraw_all();
}

}  // namespace clockrace
