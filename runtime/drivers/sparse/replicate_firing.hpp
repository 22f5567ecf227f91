// A firing and all that follows from it: the part of SparseReplicate that is inlined into its event loop.
#pragma once

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/drivers/sparse/replicate.hpp>
#include <clockrace/runtime/model/limits.hpp>
#include <clockrace/systems/firing/firing.hpp>

#include <fmt/format.h>

namespace clockrace {

// Tells all who read the slot that it has changed.
[[gnu::always_inline]] inline void SparseReplicate::announce(std::uint32_t block, std::uint32_t slot) {
  world_.journal.note(slot);
  if (has_channels_ && Channels::outside_bracket(world_, slot)) channels_.rebracket(world_, slot);
  if (world_.plan->blocks[block].has_readers) notify(slot);
  if (has_functionals_) book_change(slot);
}

[[gnu::always_inline]] inline void SparseReplicate::set_alone(std::uint32_t block, std::uint32_t slot, double value) {
  world_.values[slot] = value;
  announce(block, slot);
}

// The block's total, if it is kept, changes with it.
[[gnu::always_inline]] inline void SparseReplicate::set(std::uint32_t block, std::uint32_t slot, double value) {
  const double change = value - world_.values[slot];
  set_alone(block, slot, value);
  if (const std::uint32_t total = world_.plan->blocks[block].total; total != none) {
    const std::uint32_t sum = world_.net->blocks[total].first;
    set_alone(total, sum, world_.values[sum] + change);
  }
}

inline void SparseReplicate::move_tokens(std::uint32_t block, std::uint32_t slot, double change,
                                         std::uint32_t own_token) {
  const BlockPlan& plan = world_.plan->blocks[block];
  const std::uint32_t element = slot - world_.net->blocks[block].first, pool = plan.first_pool + element;
  const std::uint32_t bag = plan.first_bag == none ? none : plan.first_bag + element;
  if (change > limits::tokens_and_clocks)
    throw PathFailure(Status::bad_count, fmt::format("'{}' has delays, and cannot hold over {} tokens",
                                                     world_.net->blocks[block].name, limits::tokens_and_clocks));
  for (; change > 0; --change) {
    if (change > 1) poll_interrupt(static_cast<std::size_t>(change));
    plan.anonymous ? delays_.add_anonymous(world_, pool, Marking::passing) : delays_.add_token(world_, pool, bag);
    if (change > 1) delays_.drop_repeated_marks();
  }
  const double left = world_.values[slot] + change;
  for (; change < 0 && !plan.anonymous; ++change) {
    std::uint32_t token = std::exchange(own_token, none);
    if (token == none) {
      token = choose_token_
                  ? choose_token_({firing_, block, pool, left - change, left == 0})
                  : delays_.choose_token(world_, pool, bag, world_.net->families[firing_.family].take, firing_);
      note_token(slot, token);
    }
    delays_.remove_token(world_, token, bag);
    if (change < -1) delays_.drop_repeated_marks();
  }
}

inline void SparseReplicate::note_token(std::uint32_t slot, std::uint32_t token) {
  if (token_taken_ < 0) token_taken_ = delays_.token(token).number;
  if (notes_arrivals_ && (arrivals_.empty() || arrivals_.back().slot != slot))
    arrivals_.push_back({slot, delays_.token(token).since});
}

inline void SparseReplicate::count_event(const Instance& instance) {
  if (events_ >= review_at_) [[unlikely]]
    review_limits(instance);
  ++events_;
}

// Says whether a count has left its bracket. No branch but that one depends on which instance it is.
[[gnu::always_inline]] inline bool SparseReplicate::change_counts(const Effect& effect, const Instance& instance) {
  count_event(instance);
  double* values = world_.values.data();
  const double *low = values + world_.plan->slots, *high = low + world_.plan->slots;
  double room = 0;
#pragma GCC unroll 4
  for (std::size_t k = 0; k < effect.slots.size(); ++k) {
    const std::uint32_t slot = effect.slots[k];
    const double count = values[slot] += effect.changes[k];
    room = std::min(room, has_channels_ ? std::min(count - low[slot], high[slot] - count) : largest_count - count);
  }
  if (world_.journal.complete())
    for (const std::uint32_t slot : effect.slots) world_.journal.note(slot);
  if (room < 0) leave_brackets(effect, instance);
  if (has_functionals_ && (has_contacts_ || !drifts_.few()))
    for (const std::uint32_t slot : effect.slots) book_change(slot);
  return room < 0;
}

[[gnu::always_inline]] inline void SparseReplicate::fire_effect(const Effect& effect, const Instance& instance,
                                                                std::int64_t token_number) {
  change_counts(effect, instance);

  if (log_) log_->add(now(), instance.family, instance.row, token_number);
  if (effect.pool != none) delays_.add_anonymous(world_, effect.pool, Marking::settled);
}

inline void SparseReplicate::settle_derived() {
  if (!tracked_.settled()) settle_terms();
}

inline void SparseReplicate::fire_immediates() {
  settle_derived();
  for (;;) {
    const std::vector<std::uint32_t>* rivals = books_branches_ ? &gates_.rivals(world_) : nullptr;
    const std::uint32_t gate = gates_.next_immediate(world_);
    if (gate == none) return;
    if (rivals) add_branch(gate, *rivals);
    fire_instance(world_.plan->gates[gate]);
    settle_derived();
    delays_.drop_repeated_marks();
  }
}

[[gnu::always_inline]] inline void SparseReplicate::check_end() {
  stopped_ = !world_.net->stop.empty() && evaluate(world_.net->stop, state()) != 0;
  reached_level_ = level_ < infinity && evaluate(world_.net->splitting.importance, state()) >= level_;
}

[[gnu::always_inline]] inline void SparseReplicate::review_channels() {
  channels_.review(world_);
  if (channels_.total() > world_.net->max_hazard) Channels::check_total(world_);
}

// Once no immediate is enabled, all else looks at the marking.
[[gnu::always_inline]] inline void SparseReplicate::review() {
  check_end();
  if (has_functionals_) drifts_.review(world_);
  if (stopped_) return;
  delays_.review(world_, !ties_.empty());
  if (has_channels_) review_channels();
}

[[gnu::always_inline]] inline void SparseReplicate::fire(Pending pending) {
  const SparsePlan& plan = *world_.plan;
  if (!plan.derived.in_time.empty()) tracked_.integrate_in_time(world_);
  if (has_functionals_) book_firing(pending);

  const Effect* effect = nullptr;
  const Instance* instance = nullptr;
  std::uint32_t token = none;
  if (pending.kind == Entrant::channel) {
    instance = &plan.channels.instances[pending.id];
    effect = &channel_effect(plan, pending.id, slid_);
  } else if (pending.kind == Entrant::anonymous) {
    instance = &plan.delays.delays[pending.id].instance;
    effect = &anonymous_effect(plan, pending.id, slid_);
  } else if (pending.kind == Entrant::clock) {
    token = delays_.token_of(pending.id);

    instance = &plan.delays.delays[delays_.delay_of(pending.id)].instance;

    delays_.spend(world_, pending.id, keeps_token(world_.net->families[instance->family], instance->row));
  } else {
    instance = &plan.gates[pending.id];
    gates_.keep(pending.id);
  }
  const std::int64_t token_number =
      log_ && pending.kind == Entrant::anonymous && plan.families[instance->family].names_token
          ? std::int64_t{pending.token_number}
          : -1;
  if (effect && effect->possible) {
    fire_effect(*effect, *instance, token_number);
  } else {
    fire_instance(*instance, token, token_number);
    fire_immediates();
  }
  review();
  if (plan.method == Method::first_reaction && !stopped_) redraw_all();
}

}  // namespace clockrace
