// The clocks whose firing times are known, in the order in which they will fire.
#pragma once

#include <clockrace/systems/queues/clock_queue.hpp>
#include <clockrace/systems/queues/imminent_queue.hpp>
#include <clockrace/systems/queues/tie_break.hpp>
#include <clockrace/systems/samplers/sampler.hpp>

#include <optional>
#include <set>

namespace clockrace {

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
    DueClock queued = queue_.empty() ? DueClock{} : DueClock{queue_.top().time, queue_.top().id};
    if (!imminent_.empty() || queue_.top_may_tie()) [[unlikely]]
      queued = first_by_fine_time();
    if (!race_.empty()) [[unlikely]]
      return {race_time_, race_.top().id};
    if (!later_.empty() && later_.front().time <= queued.time) return {later_.front().time, later_.front().clock};
    return queued;
  }

  // The fine time of what first() has just given, if that is kept.
  std::optional<FineTime> fine_time_of(DueClock first) const;

  // For a clock whose wait is brief.
  void add_imminent(std::uint32_t clock, const FineTime& due);
  // For any other that cannot tie.
  void add(std::uint32_t clock, double time) { queue_.push(time, clock, stamps_[clock]); }
  // The time of a clock that can tie: that of another, or now, if it differs only by the rounding of a sum of delays.
  double instant_of(double time, double now);
  // For one that can, with an Exp(1) variate for the tie.
  void add_ranked(std::uint32_t clock, double time, Rank rank, double exponential, double now);

  void remove(std::uint32_t clock) {
    if (queue_.empty() || queue_.top().id != clock) return cancel(clock);
    queue_.pop();
    if (stale_ > 0) drop_stale();
  }

  // Time has moved on, no further than first().
  void reach(double now) {
    if (!later_.empty() && later_.front().time <= now) start_race(now);
  }

 private:
  struct Ranked {
    double time;
    Rank rank;
    double exponential;
    std::uint32_t clock, stamp;
  };

  static bool goes_after(const Ranked& a, const Ranked& b);
  DueClock first_by_fine_time();
  void pop_later();
  void start_race(double now);
  void cancel(std::uint32_t clock);
  void drop_stale();

  std::vector<std::uint32_t> stamps_;
  std::size_t stale_ = 0;
  std::vector<Ranked> later_;  // a heap, in the order that the race of each instant will start with
  std::set<double> instants_;  // their times, and some stale ones
  TieBreak race_;              // those due now
  double race_time_ = 0;
  ClockQueue queue_;
  ImminentQueue imminent_;
  std::uint64_t seed_ = 0;
};

}  // namespace clockrace
