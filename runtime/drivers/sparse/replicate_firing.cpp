#include <clockrace/runtime/drivers/sparse/replicate_firing.hpp>

#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace {

void SparseReplicate::notify(std::uint32_t slot) {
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

void SparseReplicate::settle_terms() {
  tracked_.settle(world_,
                  [&](std::uint32_t block, std::uint32_t slot, double value) { set_alone(block, slot, value); });
}

void SparseReplicate::assign(std::uint32_t block, std::uint32_t slot, double value) {
  if (value == world_.values[slot]) return;
  if (world_.plan->blocks[block].first_pool != none) {
    const std::int64_t taken = std::exchange(token_taken_, 0);
    move_tokens(block, slot, value - world_.values[slot], none);
    token_taken_ = taken;
  }
  set(block, slot, value);
}

void SparseReplicate::review_limits(Instance instance) {
  if (events_ >= world_.net->max_events) fail_max_events(*world_.net, instance);
  if (instant_.endless(*world_.net, state(), now(), events_)) fail_endless_instant(*world_.net, instance);
  review_at_ = std::min(events_ + std::max<double>(InstantWatch::interval, world_.plan->slots), world_.net->max_events);
}

// As for an effect, all counts change before any is announced, and anonymous tokens come last. What is recorded can
// decide whether a firing is an effect, and must not change the path.
inline void SparseReplicate::make_moves(Instance instance, std::uint32_t own_token) {
  const std::vector<Move>& moves = world_.plan->families[instance.family].moves;
  const std::vector<BlockPlan>& blocks = world_.plan->blocks;
  for (const Move& move : moves) {
    const std::uint32_t slot = move.place[instance.row];
    const double change = move.change[instance.row], count = world_.values[slot] + change;
    const BlockPlan& block = blocks[move.place.block];
    if (count > largest_count) fail_count(*world_.net, move.place.block, slot, count);
    if (block.first_pool != none && !block.anonymous)
      move_tokens(move.place.block, slot, change, move.own ? own_token : none);
    world_.values[slot] = count;
    if (block.total != none) world_.values[world_.net->blocks[block.total].first] += change;
  }
  for (const Move& move : moves) {
    if (move.change[instance.row] == 0) continue;
    announce(move.place.block, move.place[instance.row]);
    if (const std::uint32_t total = blocks[move.place.block].total; total != none)
      announce(total, world_.net->blocks[total].first);
  }
  for (const Move& move : moves)
    if (blocks[move.place.block].anonymous && move.change[instance.row] > 0)
      move_tokens(move.place.block, move.place[instance.row], move.change[instance.row], none);
}

// A row that takes no token from the place has the wait 0.
void SparseReplicate::set_waits(Instance instance) {
  const Family& family = world_.net->families[instance.family];
  for (const Wait& wait : family.waits) {
    const std::uint32_t slot = wait.place[instance.row];
    const auto arrival = std::find_if(arrivals_.begin(), arrivals_.end(), [&](auto& x) { return x.slot == slot; });
    double waited = arrival == arrivals_.end() ? 0 : decimal_wait(now(), arrival->time);
    if (family.per != none && arrival == arrivals_.begin() && world_.plan->families[instance.family].ties)
      waited = delays_.atom_near(world_, instance, waited);
    set(wait.value.block, wait.value.base, waited);
  }
}

void SparseReplicate::fire_instance(Instance instance, std::uint32_t own_token, std::int64_t token_number) {
  const Family& family = world_.net->families[instance.family];
  count_event(instance);
  firing_ = instance;
  token_taken_ = token_number;
  notes_arrivals_ = family.reads_waited;
  arrivals_.clear();
  if (own_token != none && family.per != none) note_token(family.arcs[family.per].place[instance.row], own_token);
  try {
    make_moves(instance, own_token);
    if (log_) log_->add(now(), instance.family, instance.row, token_taken_);
    if (family.actions.empty()) return;
    if (family.reads_waited) set_waits(instance);
    if (family.reads_mark) set(0, slot::mark, world_.values[slot::mark]);
    if (!world_.draws.empty()) world_.variates.seed(world_.keyed_stream(instance));
    run_steps(*world_.net, family.actions, instance.row, state(), world_.variates, *this);
  } catch (const PathFailure& failure) {
    throw blame(*world_.net, instance, failure);
  }
}

void SparseReplicate::leave_brackets(const Effect& effect, Instance instance) {
  std::uint32_t outside = 0;
  for (std::size_t k = 0; k < effect.slots.size(); ++k)
    outside |= std::uint32_t{!has_channels_ || Channels::outside_bracket(world_, effect.slots[k])} << k;
  for (; outside != 0; outside &= outside - 1) {
    const std::uint32_t slot = effect.slots[std::countr_zero(outside)];
    if (world_.values[slot] > largest_count) require_room_to_fire(*world_.net, instance, state());
    if (has_channels_) channels_.rebracket(world_, slot);
  }
}

}  // namespace clockrace
