// The event loop: finding the next firing.
#include <clockrace/runtime/sparse/replicate_firing.hpp>
#include <clockrace/systems/decimal_time.hpp>

namespace clockrace {

// The ids in a tie are those of clocks, then the delays of anonymous tokens, then gates.
constexpr std::uint32_t first_anonymous_in_tie = 1U << 30, first_gate_in_tie = 1U << 31;

[[gnu::always_inline]] inline bool SparseReplicate::lapsed(std::uint32_t delay) const {
  return world_.values[world_.plan->delays.delays[delay].other] == 0;
}

[[gnu::always_inline]] inline bool SparseReplicate::stale(const ClockQueue::Entry& entry) const {
  if (kind_of(entry) == Entrant::clock)
    return world_.values[detail_of(entry)] == 0 || !delays_.fires_at(entry.id, entry.time);
  if (kind_of(entry) == Entrant::anonymous) return has_contacts_ && lapsed(detail_of(entry));
  return kind_of(entry) == Entrant::channel && channels_.weights().firing_time(entry.id) != entry.time;
}

void SparseReplicate::purge() {
  world_.queue.erase_if([&](const ClockQueue::Entry& entry) { return stale(entry); });
  if (world_.queue.size() > limits::tokens_and_clocks)
    throw PathFailure(Status::bad_count, fmt::format("over {} clocks are running", limits::tokens_and_clocks));
  purge_at_ = std::clamp(4 * world_.queue.size(), least_purge, limits::tokens_and_clocks + world_.queue.size() / 4);
}

[[gnu::always_inline]] inline double SparseReplicate::first_queued() {
  ClockQueue& queue = world_.queue;
  if (queue.size() > purge_at_) [[unlikely]]
    purge();
  for (; !queue.empty(); queue.pop()) {
    if (queue.top().time > prefetched_until_) [[unlikely]] {
      if (queue.at_hand().size() > 4) delays_.prefetch(world_);
      prefetched_until_ = queue.at_hand().front().time;
    }
    if (!stale(queue.top())) return queue.top().time;
  }
  return infinity;
}

[[gnu::always_inline]] inline SparseReplicate::Pending SparseReplicate::untied(const ClockQueue::Entry& entry) {
  if (kind_of(entry) == Entrant::anonymous) return {Entrant::anonymous, detail_of(entry), entry.id};
  return {kind_of(entry), kind_of(entry) == Entrant::channel ? channels_.try_clock(world_, entry.id) : entry.id};
}

void SparseReplicate::enter_tie(const ClockQueue::Entry& entry) {
  if (kind_of(entry) == Entrant::appointment) return gates_.make_due(world_, entry.id);
  const bool anonymous = kind_of(entry) == Entrant::anonymous;
  const std::uint32_t delay = anonymous ? detail_of(entry) : delays_.delay_of(entry.id);
  const Instance instance = world_.plan->delays.delays[delay].instance;
  const TieRank rank = tie_rank(*world_.net, instance, state());
  if (!anonymous) delays_.enter_tie(entry.id, ++tickets_);
  ties_.push(anonymous ? first_anonymous_in_tie + delay : entry.id, rank.priority, rank.weight,
             world_.exponential_for(instance), anonymous ? entry.id : tickets_);
}

SparseReplicate::Pending SparseReplicate::win_tie() {
  while (!ties_.empty()) {
    const std::uint32_t stamp = ties_.top().stamp, id = ties_.pop();
    if (id >= first_gate_in_tie) {
      if (gates_.holds(id - first_gate_in_tie, stamp)) return {Entrant::appointment, id - first_gate_in_tie};
    } else if (id >= first_anonymous_in_tie) {
      if (!lapsed(id - first_anonymous_in_tie)) return {Entrant::anonymous, id - first_anonymous_in_tie, stamp};
    } else if (delays_.holds(id, stamp) && !lapsed(delays_.delay_of(id))) {
      return {Entrant::clock, id};
    }
  }
  gates_.end_instant();
  return {};
}

// Those due enter in order of id, since the queue's own order depends on what else it has held.
SparseReplicate::Pending SparseReplicate::break_tie() {
  for (; first_queued() <= end_of_instant(now()); world_.queue.pop()) {
    const ClockQueue::Entry entry = world_.queue.top();
    if (kind_of(entry) != Entrant::channel) {
      due_.push_back(entry);
      continue;
    }
    world_.queue.pop();
    for (const ClockQueue::Entry& due : due_) world_.queue.push(due.time, due.id, due.stamp);
    due_.clear();
    return untied(entry);
  }
  const auto key = [](const ClockQueue::Entry& entry) {
    return std::tuple(kind_of(entry), entry.id, kind_of(entry) == Entrant::anonymous ? entry.stamp : 0);
  };
  std::sort(due_.begin(), due_.end(), [&](auto& x, auto& y) { return key(x) < key(y); });
  due_.erase(std::unique(due_.begin(), due_.end(), [&](auto& x, auto& y) { return key(x) == key(y); }), due_.end());
  const bool alone = due_.size() == 1 && kind_of(due_[0]) != Entrant::appointment && ties_.empty() && !gates_.any_due();
  const Pending lone = alone ? untied(due_[0]) : Pending{};
  for (std::size_t k = 0; k < due_.size() && !alone; ++k) enter_tie(due_[k]);
  due_.clear();
  if (alone) return lone;
  gates_.review_scheduled(world_, ties_, first_gate_in_tie);
  return win_tie();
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
    if (has_ledgers_) drifts_.book_channel(world_, channel);
    const bool left_bracket = change_counts(effect, plan.instances[channel]);
    if (has_ledgers_) drifts_.review(world_);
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
    if (effect.pool != none) delays_.add_anonymous(world_, effect.pool);
  }
}

// Moves the time to the next candidate or barrier. There may be nothing to fire there.
[[gnu::always_inline]] inline SparseReplicate::Pending SparseReplicate::find_next(double time, std::size_t& steps) {
  if (!ties_.empty() || gates_.any_due()) return break_tie();
  if (streaks_ && !has_channels_ && !has_ledgers_) run_anonymous(std::min(time, prefetched_until_), steps);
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
  due_.push_back(entry);
  return break_tie();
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
