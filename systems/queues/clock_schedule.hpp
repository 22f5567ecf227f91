// A context's clocks whose firing times are known, in the order in which they will fire.
#pragma once

#include <clockrace/systems/queues/clock_queue.hpp>
#include <clockrace/systems/queues/due_clock.hpp>
#include <clockrace/systems/queues/imminent_queue.hpp>
#include <clockrace/systems/queues/tie_break.hpp>

#include <map>
#include <optional>

namespace clockrace::detail {

// A clock has at most one live entry: the one that bears its present stamp. Stale entries are dropped as soon as they
// come first. Even a tie is settled by then, from variates given when its clocks were added, or from the seed. So no
// order depends on whether first() has been called.
class ClockSchedule {
 public:
  struct Rank {
    double priority = 0, weight = 1;
    bool operator==(const Rank&) const = default;
  };

  void resize(std::size_t clocks) { stamps_.resize(clocks); }
  void clear(std::uint64_t seed = 0);

  DueClock first() {
    if (!imminent_.empty() || !instants_.empty() || queue_.top_may_tie()) return first_of_all();
    return first_queued();
  }

  // The fine time of the clock that first() has just given, if that is kept.
  std::optional<FineTime> fine_time_of(std::uint32_t first) const {
    if (imminent_.empty() || imminent_.top().id != first) return std::nullopt;
    return imminent_.top().due;
  }

  // For a clock that cannot tie.
  void add(std::uint32_t clock, double time) { queue_.push(time, clock, stamps_[clock]); }
  // For one that a double would not order. `beyond` is the part of `due` by which it misses an end of its law.
  void add_fine(std::uint32_t clock, const FineTime& due, double beyond = 0);
  // For one that can tie, with an Exp(1) variate for the tie. Returns its time, which is that of another clock, or now,
  // if it differs only by the rounding of a sum of delays.
  double add_ranked(std::uint32_t clock, double time, Rank rank, double exponential, double now);

  void remove(std::uint32_t clock) {
    if (queue_.empty() || queue_.top().id != clock) return cancel(clock);
    queue_.pop();
    if (stale_ > 0) drop_stale();
  }

 private:
  using Instants = std::map<double, TieBreak>;

  DueClock first_queued() const { return queue_.empty() ? DueClock{} : DueClock{queue_.top().time, queue_.top().id}; }
  DueClock first_of_all();
  Instants::iterator instant_at(double time);
  void cancel(std::uint32_t clock);
  void drop_stale();

  std::vector<std::uint32_t> stamps_;
  std::size_t stale_ = 0, ranked_ = 0;  // entries: the stale ones, and all those in instants_
  Instants instants_;
  ClockQueue queue_;
  ImminentQueue imminent_;
  std::uint64_t seed_ = 0;
};

}  // namespace clockrace::detail
