#include <clockrace/runtime/sparse/replicate.hpp>

#include <clockrace/runtime/model/limits.hpp>
#include <clockrace/systems/decimal_time.hpp>
#include <clockrace/systems/firing.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

constexpr std::uint32_t first_gate_in_tie = 1U << 31;
constexpr std::size_t least_purge = 256, least_worth_prefetching = 1 << 14;

}  // namespace

Replicate::Replicate(const Net& net, const SparsePlan& plan)
    : world_{&net, &plan, net.until(), net.follows_log ? -1 : net.until()},
      has_channels_(!plan.channels.instances.empty()),
      has_ledgers_(net.ledgers > 0) {
  for (const Family& family : net.families)
    books_branches_ |= family.timing == Timing::immediate && !family.terms.empty();
  world_.values.resize(std::size_t{plan.slots} * (has_channels_ ? 3 : 1));
  world_.values[plan.one] = 1;
  world_.values[plan.plenty] = infinity;
}

// Firing.

void Replicate::notify(std::uint32_t slot) {
  const SparsePlan& plan = *world_.plan;
  for (const std::uint32_t reader : plan.readers[slot]) {
    if (reader < plan.first_gate_reader) {
      __builtin_prefetch(&plan.delays.delays[reader]);
      delays_.mark(reader);
    } else if (reader < plan.first_term_reader) {
      gates_.mark(reader - plan.first_gate_reader);
    } else {
      tracked_.mark(reader - plan.first_term_reader);
    }
  }
}

// The block's total, if it is kept, changes with it.
[[gnu::always_inline]] inline void Replicate::set(std::uint32_t block, std::uint32_t slot, double value) {
  for (const double change = value - world_.values[slot];; value = world_.values[slot] + change) {
    world_.values[slot] = value;
    world_.journal.note(slot);
    if (has_channels_ && Channels::outside_bracket(world_, slot)) channels_.rebracket(world_, slot);
    if (world_.plan->blocks[block].has_readers) notify(slot);
    if (has_ledgers_) drifts_.mark(world_, slot);
    if ((block = world_.plan->blocks[block].total) == none) return;
    slot = world_.net->blocks[block].first;
  }
}

inline void Replicate::move_tokens(std::uint32_t block, std::uint32_t slot, double change, std::uint32_t own_token) {
  const BlockPlan& plan = world_.plan->blocks[block];
  const std::uint32_t element = slot - world_.net->blocks[block].first, pool = plan.first_pool + element;
  const std::uint32_t bag = plan.first_bag == none ? none : plan.first_bag + element;
  if (change > limits::tokens_and_clocks)
    throw PathFailure(Status::bad_count, fmt::format("'{}' has delays, and cannot hold over {} tokens",
                                                     world_.net->blocks[block].name, limits::tokens_and_clocks));
  for (; change > 0; --change) {
    plan.anonymous ? delays_.add_anonymous(world_, pool) : delays_.add_token(world_, pool, bag);
    if (change > 1) delays_.drop_repeated_marks();
  }
  for (; change < 0 && !plan.anonymous; ++change) {
    const std::uint32_t token =
        own_token != none ? std::exchange(own_token, none)
        : chosen_token_ != none
            ? std::exchange(chosen_token_, none)
            : delays_.choose_token(world_, pool, bag, world_.net->families[firing_.family].take, firing_);
    if (token_taken_ < 0) note_token(token);
    delays_.remove_token(world_, token, bag);
    if (change < -1) delays_.drop_repeated_marks();
  }
}

inline void Replicate::note_token(std::uint32_t token) {
  token_taken_ = delays_.token(token).number;
  token_since_ = delays_.token(token).since;
}

void Replicate::assign(std::uint32_t block, std::uint32_t slot, double value) {
  if (value == world_.values[slot]) return;
  if (world_.plan->blocks[block].first_pool != none) {
    const std::int64_t taken = std::exchange(token_taken_, 0);
    move_tokens(block, slot, value - world_.values[slot], none);
    token_taken_ = taken;
  }
  set(block, slot, value);
}

void Replicate::review_limits(Instance instance) {
  if (events_ >= world_.net->max_events) fail_max_events(*world_.net, instance);
  if (instant_.endless(*world_.net, state(), now(), events_)) fail_endless_instant(*world_.net, instance);
  review_at_ = std::min(events_ + std::max<double>(InstantWatch::interval, world_.plan->slots), world_.net->max_events);
}

inline void Replicate::count_event(const Instance& instance) {
  if (events_ >= review_at_) [[unlikely]]
    review_limits(instance);
  ++events_;
}

void Replicate::fire_instance(Instance instance, std::uint32_t own_token, std::int64_t token_number) {
  const Family& family = world_.net->families[instance.family];
  count_event(instance);
  firing_ = instance;
  token_taken_ = token_number;
  if (own_token != none) note_token(own_token);
  try {
    for (const Move& move : world_.plan->families[instance.family].moves) {
      const std::uint32_t slot = move.place[instance.row];
      const double change = move.change[instance.row], count = world_.values[slot] + change;
      if (count > largest_count) fail_count(*world_.net, move.place.block, slot, count);
      if (world_.plan->blocks[move.place.block].first_pool != none)
        move_tokens(move.place.block, slot, change, move.own ? own_token : none);
      set(move.place.block, slot, count);
    }
    if (log_)
      log_->add(now(), instance.family, instance.row,
                family.timing == Timing::delay && family.per == none ? -1 : token_taken_);
    if (family.actions.empty()) return;
    if (family.reads_waited) set(0, slot::waited, token_taken_ < 0 ? 0 : decimal_difference(now(), token_since_));
    if (family.reads_mark) set(0, slot::mark, world_.values[slot::mark]);
    if (!world_.draws.empty()) world_.variates.seed(world_.keyed_stream(instance));
    run_steps(*world_.net, family.actions, instance.row, state(), world_.variates, *this);
  } catch (const PathFailure& failure) {
    throw blame(*world_.net, instance, failure);
  }
}

// The same with no branch that depends on which instance it is.
[[gnu::always_inline]] inline void Replicate::fire_effect(const Effect& effect, const Instance& instance,
                                                          std::int64_t token_number) {
  count_event(instance);
  bool outside = false;
#pragma GCC unroll 4
  for (std::size_t k = 0; k < effect.slots.size(); ++k) {
    const double count = world_.values[effect.slots[k]] += effect.changes[k];
    outside |= has_channels_ ? Channels::outside_bracket(world_, effect.slots[k]) : count > largest_count;
  }
  if (outside) leave_brackets(effect, instance);
  if (has_ledgers_)
    for (const std::uint32_t slot : effect.slots) drifts_.mark(world_, slot);
  if (world_.journal.complete())
    for (const std::uint32_t slot : effect.slots) world_.journal.note(slot);
  if (log_) log_->add(now(), instance.family, instance.row, token_number);
  if (effect.pool != none) delays_.add_anonymous(world_, effect.pool);
}

void Replicate::leave_brackets(const Effect& effect, Instance instance) {
  for (const std::uint32_t slot : effect.slots) {
    if (world_.values[slot] > largest_count) require_room_to_fire(*world_.net, instance, state());
    if (has_channels_ && Channels::outside_bracket(world_, slot)) channels_.rebracket(world_, slot);
  }
}

inline void Replicate::settle_derived() {
  while (!tracked_.settled())
    if (const TrackedValues::Update update = tracked_.next(world_); update.block != none)
      set(update.block, update.slot, update.value);
}

inline void Replicate::fire_immediates() {
  settle_derived();
  for (;;) {
    const std::vector<std::uint32_t>* rivals = books_branches_ ? &gates_.rivals(world_) : nullptr;
    const std::uint32_t gate = gates_.next_immediate(world_);
    if (gate == none) return;
    if (rivals) book_branch(gate, *rivals);
    fire_instance(world_.plan->gates[gate]);
    settle_derived();
    delays_.drop_repeated_marks();
  }
}

[[gnu::always_inline]] inline void Replicate::check_end() {
  stopped_ = !world_.net->stop.empty() && evaluate(world_.net->stop, state()) != 0;
  reached_level_ = level_ < infinity && evaluate(world_.net->splitting.importance, state()) >= level_;
}

// Once no immediate is enabled, all else looks at the marking.
[[gnu::always_inline]] inline void Replicate::review() {
  check_end();
  if (has_ledgers_) drifts_.review(world_);
  if (stopped_) return;
  delays_.review(world_, !ties_.empty());
  if (!has_channels_) return;
  channels_.review(world_);
  if (channels_.total() > world_.net->max_hazard) Channels::check_total(world_);
}

[[gnu::always_inline]] inline void Replicate::fire(Pending pending) {
  const SparsePlan& plan = *world_.plan;
  if (!plan.derived.in_time.empty()) tracked_.integrate_in_time(world_);
  if (has_ledgers_) book_firing(pending);
  const Effect* effect = nullptr;
  const Instance* instance = nullptr;
  std::uint32_t token = none;
  if (pending.kind == Entrant::channel) {
    instance = &plan.channels.instances[pending.id];
    if (!plan.channels.shortcuts.empty()) effect = &plan.channels.shortcuts[pending.id].effect;
  } else if (pending.kind == Entrant::anonymous) {
    instance = &plan.delays.delays[pending.id].instance;
    if (!plan.delays.effects.empty()) effect = &plan.delays.effects[pending.id];
  } else if (pending.kind == Entrant::clock) {
    token = delays_.token_of(pending.id);

    instance = &plan.delays.delays[delays_.delay_of(pending.id)].instance;

    delays_.spend(world_, pending.id, keeps_token(world_.net->families[instance->family], instance->row));
  } else {
    instance = &plan.gates[pending.id];
    gates_.keep(pending.id);
  }
  const std::int64_t token_number = pending.kind == Entrant::anonymous ? std::int64_t{pending.token_number} : -1;
  if (effect && effect->possible) {
    fire_effect(*effect, *instance, token_number);
  } else {
    fire_instance(*instance, token, token_number);
    fire_immediates();
  }
  review();
  if (plan.method == Method::first_reaction && !stopped_) redraw_all();
}

// The same steps, for a LogFollower.
void Replicate::settle_unfired() { settle_derived(); }
void Replicate::review_unfired() { review(); }

// Finding the next firing.

[[gnu::always_inline]] inline bool Replicate::stale(const ClockQueue::Entry& entry) const {
  if (kind_of(entry) == Entrant::clock)
    return world_.values[detail_of(entry)] == 0 || !delays_.fires_at(entry.id, entry.time);
  return kind_of(entry) == Entrant::channel && channels_.weights().firing_time(entry.id) != entry.time;
}

void Replicate::purge() {
  world_.queue.erase_if([&](const ClockQueue::Entry& entry) { return stale(entry); });
  if (world_.queue.size() > limits::tokens_and_clocks)
    throw PathFailure(Status::bad_count, fmt::format("over {} clocks are running", limits::tokens_and_clocks));
  purge_at_ = std::clamp(4 * world_.queue.size(), least_purge, limits::tokens_and_clocks + world_.queue.size() / 4);
}

[[gnu::always_inline]] inline double Replicate::first_queued() {
  ClockQueue& queue = world_.queue;
  if (queue.size() > purge_at_) [[unlikely]]
    purge();
  for (; !queue.empty(); queue.pop()) {
    if (queue.top().time > prefetched_until_) [[unlikely]] {
      delays_.prefetch(world_);
      prefetched_until_ = queue.at_hand().front().time;
    }
    if (!stale(queue.top())) return queue.top().time;
  }
  return infinity;
}

[[gnu::always_inline]] inline Replicate::Pending Replicate::untied(const ClockQueue::Entry& entry) {
  if (kind_of(entry) == Entrant::anonymous) return {Entrant::anonymous, detail_of(entry), entry.id};
  return {kind_of(entry), kind_of(entry) == Entrant::channel ? channels_.try_clock(world_, entry.id) : entry.id};
}

void Replicate::enter_tie(const ClockQueue::Entry& entry) {
  if (kind_of(entry) == Entrant::appointment) return gates_.make_due(world_, entry.id);
  const Instance instance = world_.plan->delays.delays[delays_.delay_of(entry.id)].instance;
  const TieRank rank = tie_rank(*world_.net, instance, state());
  delays_.enter_tie(entry.id, ++tickets_);
  ties_.push(entry.id, rank.priority, rank.weight, world_.exponential_for(instance), tickets_);
}

// Those due enter in order of id, since the queue's own order depends on what else it has held.
Replicate::Pending Replicate::break_tie() {
  for (; first_queued() <= end_of_instant(now()); world_.queue.pop()) {
    const ClockQueue::Entry entry = world_.queue.top();
    if (kind_of(entry) == Entrant::clock || kind_of(entry) == Entrant::appointment) {
      due_.push_back(entry);
      continue;
    }
    world_.queue.pop();
    for (const ClockQueue::Entry& due : due_) world_.queue.push(due.time, due.id, due.stamp);
    due_.clear();
    return untied(entry);
  }
  const auto key = [](const ClockQueue::Entry& entry) { return std::pair(kind_of(entry), entry.id); };
  std::sort(due_.begin(), due_.end(), [&](auto& x, auto& y) { return key(x) < key(y); });
  due_.erase(std::unique(due_.begin(), due_.end(), [&](auto& x, auto& y) { return key(x) == key(y); }), due_.end());
  const bool alone = due_.size() == 1 && kind_of(due_[0]) == Entrant::clock && ties_.empty() && !gates_.any_due();
  const Pending lone = alone ? untied(due_[0]) : Pending{};
  for (std::size_t k = 0; k < due_.size() && !alone; ++k) enter_tie(due_[k]);
  due_.clear();
  if (alone) return lone;
  gates_.review_scheduled(world_, ties_, first_gate_in_tie);
  while (!ties_.empty()) {
    const std::uint32_t ticket = ties_.top().stamp, id = ties_.pop();
    if (id < first_gate_in_tie && delays_.holds(id, ticket)) return {Entrant::clock, id};
    if (id >= first_gate_in_tie && gates_.holds(id - first_gate_in_tie, ticket))
      return {Entrant::appointment, id - first_gate_in_tie};
  }
  gates_.end_instant();
  return {};
}

// A hazard in t that has turned negative has no candidates, so look at them all once more.
void Replicate::pass_horizon() {
  if (!has_channels_ || world_.plan->channels.timed.empty()) return;
  const double later = std::exchange(world_.now(), world_.until);
  Channels::check_total(world_);
  world_.now() = later;
}

// Moves the time to the next candidate or barrier. There may be nothing to fire there.
[[gnu::always_inline]] inline Replicate::Pending Replicate::find_next() {
  if (!ties_.empty() || gates_.any_due()) return break_tie();
  const double queued = first_queued();
  double barrier = queued, candidate = infinity;
  if (has_channels_) {
    barrier = std::min(queued, channels_.window_end());
    if (!world_.plan->clock_for_each_channel() && channels_.total() > 0)
      candidate = now() + world_.variates.exponential() / channels_.total();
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
      kind_of(entry) == Entrant::clock && !world_.queue.empty() && world_.queue.top().time <= end_of_instant(queued);
  if (!may_tie && kind_of(entry) != Entrant::appointment) return untied(entry);
  due_.push_back(entry);
  return break_tie();
}

Replicate::Progress Replicate::run(double time, std::size_t steps) {
  const bool was_whole = std::exchange(whole_, false);
  Pending next = pending_;
  for (; steps > 0 && !(stopped_ | reached_level_) && now() <= time; --steps) {
    if (next.id == none) next = find_next();
    if (next.id != none && now() <= time) fire(std::exchange(next, {}));
  }
  pending_ = next;
  whole_ = was_whole;
  return stopped_ || reached_level_ ? Progress::stopped : now() > time ? Progress::passed : Progress::paused;
}

void Replicate::redraw_all() {
  world_.queue.clear();
  delays_.redraw_all(world_);
  if (has_channels_) channels_.weights().redraw_all(world_);
  gates_.requeue(world_);
}

void Replicate::aim_for(double level) {
  level_ = level;
  check_end();
}

void Replicate::branch(const Stream& stream) {
  log_ = nullptr;
  world_.variates.seed(stream);
  world_.address.seed = stream[0];
  delays_.forget_supplies();
  channels_.forget_candidates();
  redraw_all();
}

// Starting.

void Replicate::rebuild(const std::vector<double>& values) {
  std::copy(values.begin(), values.end(), world_.values.begin());
  tracked_.rebuild(world_);
  if (has_channels_) channels_.rebuild(world_);
}

// Undoes the last replicate through the same updates that it made, which leaves just what rebuild() would.
void Replicate::restore(const std::vector<double>& values) {
  const std::vector<Block>& blocks = world_.net->blocks;
  const std::vector<std::uint32_t>& slots = world_.journal.close();
  std::uint32_t block = 0;
  for (const std::uint32_t slot : slots) {
    if (slot >= values.size()) break;
    while (slot >= blocks[block].first + blocks[block].size) ++block;
    if (blocks[block].kind != Block::Kind::derived) set(block, slot, values[slot]);
  }
  tracked_.restore(world_);
  do {
    settle_derived();
  } while (tracked_.resum_used(
      world_, [&](const TrackedValues::Update& x) { x.block != none ? set(x.block, x.slot, x.value) : void(); }));
  if (has_channels_) channels_.restore(world_, slots);
}

void Replicate::start(const std::vector<double>& values, bool same_start, const StreamAddress& address, EventLog* log) {
  const Net& net = *world_.net;
  const SparsePlan& plan = *world_.plan;
  same_start &= std::exchange(whole_, false);
  world_.now() = events_ = 0;
  world_.address = address;
  world_.variates.seed(derive_stream(address, Purpose::variates));
  world_.draws.assign(net.common_random ? plan.instances : 0, 0);
  world_.queue.clear();
  ties_.clear();
  due_.clear();
  pending_ = {};
  instant_ = {};
  log_ = log;
  purge_at_ = least_purge;
  prefetched_until_ = plan.delays.delays.size() < least_worth_prefetching ? infinity : 0;
  review_at_ = std::min(InstantWatch::interval, net.max_events);
  const bool canonical = !has_channels_ || plan.method == Method::rssa || plan.method == Method::direct;
  same_start&& canonical&& world_.journal.complete() && !channels_.mended() ? restore(values) : rebuild(values);
  constexpr std::size_t least_worth_a_journal = 512;
  const std::size_t size = plan.slots + plan.channels.instances.size() + plan.derived.terms.size();
  world_.journal.open(size < least_worth_a_journal ? 0 : size / 32);
  gates_.reset(world_);
  gates_.mark_immediates(world_, !same_start);
  delays_.reset(world_);
  if (!same_start) {
    occupied_at_start_.clear();
    for (std::uint32_t b = 0; b < net.blocks.size(); ++b)
      for (std::uint32_t k = 0; plan.blocks[b].first_pool != none && k < net.blocks[b].size; ++k)
        if (values[net.blocks[b].first + k] > 0) occupied_at_start_.emplace_back(b, net.blocks[b].first + k);
  }
  for (const auto& [block, slot] : occupied_at_start_) move_tokens(block, slot, values[slot], none);
  level_ = infinity;
  if (has_ledgers_) drifts_.reset(world_);
  if (net.follows_log) return;
  fire_immediates();
  review();
  whole_ = true;
}

}  // namespace clockrace
