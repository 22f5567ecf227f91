// Which of the clocks of a sparse replicate's tokens run. A review starts and stops them, by the marking and by each
// delay's memory, and leaves their times to the delay's ClockStore.
#pragma once

#include <clockrace/systems/clocks/clock_likelihood.hpp>
#include <clockrace/systems/clocks/general_clocks.hpp>
#include <clockrace/systems/clocks/service_lines.hpp>
#include <clockrace/systems/clocks/virtual_times.hpp>

namespace clockrace {

// Every function may throw PathFailure.
class TokenClocks {
 public:
  // The world must have no tokens. It gets the lasting ones of the delays without inputs.
  void reset(World& world);

  TokenId add_token(World& world, PoolId pool);
  void remove_token(World& world, TokenId token);

  // Its attributes have changed, and it stays in its place.
  void note_attributes(World& world, TokenId token);

  // Something that the delay reads has changed.
  void request_review(const World& world, DelayId delay) {
    touch(world.clocks.running[delay], world.delay(delay));
    if (to_review_.empty() || to_review_.back() != delay) to_review_.push_back(delay);
  }
  // Keeps a long cascade of immediates from piling up requests.
  void drop_repeated_requests(const World& world);
  void review(World& world, bool in_tie) {
    if (!to_review_.empty() || !to_start_.empty()) review_requested(world, in_tie);
    is_first_review_ = false;
  }
  bool has_reviewed() const { return !is_first_review_; }

  // Whether a clock that has run out fires. If not, it runs on.
  bool try_candidate(World& world, ClockId clock) {
    return !world.plan_of(world.instance_of(clock)).thinned || general_.try_candidate(world, laws_, clock);
  }
  // The clock fires. If its token stays, it starts afresh at the next review.
  void fire(World& world, ClockId clock);

  // Forgets the running clocks' draws and makes new ones, given their ages. The queue must be empty.
  void redraw_all(World& world);

  // Nothing for a plain clock, which keeps only its rounded time.
  std::optional<FineTime> fine_time(const World& world, ClockId clock) const;
  // Whether it ties with the others of its instant.
  bool is_decimal(const World& world, ClockId clock) const;
  // The clock is about to enter a tie. Returns any that were not queued, and enter with it.
  std::span<const ClockId> release(World& world, ClockId clock);

  void save(World& world, ReplicateState& saved);
  // After the tokens have been added. The clocks are drawn at the next review.
  void restore(World& world, const ReplicateState& saved);

  // At the path's end.
  void end_spells(World& world, ClockLikelihood::Ending ending);
  const ClockLikelihood& likelihood() const { return likelihood_; }
  DelayLaws& laws() { return laws_; }

 private:
  void review_requested(World& world, bool in_tie);
  void review_delay(World& world, DelayId id, bool in_tie);
  void review_line(World& world, DelayId id, std::uint32_t wanted, bool in_tie);
  void follow_change(World& world, DelayId id, bool in_tie);
  void start(World& world, DelayId id, ClockId clock);
  void start_saved(World& world, DelayId id, ClockId clock);
  void stop(World& world, const Family& family, ClockId clock);
  void end_spell(World& world, ClockId clock, ClockLikelihood::Ending ending);
  SavedClock saved_form(World& world, ClockId clock);
  void restore_clock(World& world, DelayId id, TokenId token, const SavedClock& saved);

  DelayLaws laws_;
  GeneralClocks general_;
  VirtualTimes virtual_times_;
  ServiceLines lines_;
  ClockLikelihood likelihood_;
  bool has_likelihood_ = false;

  std::vector<DelayId> to_review_;
  std::vector<ClockId> to_start_;   // those that count as running, but have no draw
  std::vector<ClockId> to_retune_;  // their tokens' attributes have changed
  ColumnBy<ClockId, SavedClock> saved_;
  bool is_first_review_ = true;
};

}  // namespace clockrace
