// Finds a sparse replicate's next firing, among its channels and its queue of known times, and fires it.
//
// Firings at decimal times, which are those of `at` and of atoms, tie: they go by priority and weight. All others have
// an order, which their fine times keep where the rounded ones lose it.
#pragma once

#include <clockrace/runtime/drivers/sparse/replicate.hpp>

namespace clockrace {

// Every function may throw PathFailure.
class EventLoop {
 public:
  explicit EventLoop(SparseReplicate& replicate) : r_(replicate), world_(replicate.world) {}

  // For a new replicate, once it has its log.
  void reset();
  bool in_tie() const { return !ties_.empty(); }

  // Goes on for some steps, until `stop` holds, or until there have been so many firings. If nothing more can happen up
  // to the target, it returns the earliest time at which something may. The path depends on none of these.
  std::optional<double> run(double target, std::size_t steps, double most_firings);

  // For leaps. The time up to which only channels can fire, and nothing has been drawn for them.
  double next_barrier();
  // Makes one of a leap's firings, for the log, the integrals and the functionals.
  void follow(std::uint32_t channel, double time);
  // After a leap, and with a channel that is to fire at its end, or `none`.
  void go_on(std::uint32_t channel);

 private:
  // What fires next: a clock, a channel, an untimed instance, or the delay of an anonymous token.
  struct Next {
    Entrant kind = Entrant::clock;
    std::uint32_t id = none;
    std::uint32_t token = none;  // the anonymous one
  };
  struct Candidate {
    double time;
    std::uint32_t channel = none;  // if it has been accepted already
  };

  // In event_loop.cpp.
  Next find_next(double target, std::size_t& steps);
  Candidate run_channels(double limit, std::size_t& steps);
  void run_anonymous(double limit, std::size_t& steps);
  bool fire_alone(Next next);  // returns whether it was more than a change of counts
  void fire(Next next);
  void redraw_all();
  void purge();

  // In ties.cpp.
  Next continue_tie();
  Next begin_instant(const ClockQueue::Entry& first);  // one that has rivals, or `at` firings
  Next race_imminent(double target);
  Next pop_imminent();
  Next break_tie();  // enters those due, and pops the winner
  Next pop_winner();
  void enter_tie(const ClockQueue::Entry& entry);
  void take_due(const ClockQueue::Entry& entry);
  void take_all_due(double time);
  void put_back_due();
  void add_released();  // the clocks that a due one stands for
  FineTime first_imminent();
  std::optional<FineTime> own_fine_time(const ClockQueue::Entry& entry) const;
  FineTime fine_time(const ClockQueue::Entry& entry) const;

  bool is_stale(const ClockQueue::Entry& entry) const;
  double first_queued();
  Next take_lone(const ClockQueue::Entry& entry);

  static constexpr std::size_t least_purge = 256;

  SparseReplicate& r_;
  World& world_;
  bool streaks_ = false;               // nothing but brackets and drifts look at a firing that only changes counts
  std::optional<FineTime> candidate_;  // the channels' next, if it was drawn and lay past the target
  std::optional<double> next_change_;
  Effect slid_;  // room for an effect that is not stored
  std::size_t purge_at_ = 0, purge_imminent_at_ = 0;
  double prefetched_until_ = 0;

  std::vector<ClockQueue::Entry> due_;  // taken from the queue, and not yet in the tie
  TieBreak ties_;
  ColumnBy<ClockId, std::uint32_t> tickets_;  // a clock's entry in the tie is void unless it has the clock's ticket
  std::uint32_t last_ticket_ = 0;
};

// Follows the chains of references of the firings at hand, one link at a time, so that their cache misses overlap.
void prefetch_firings(const SparseReplicate& replicate);

// A clock may have passed to another delay that is due at the same decimal, so the entry's own slot is not enough.
[[gnu::always_inline]] inline bool EventLoop::is_stale(const ClockQueue::Entry& entry) const {
  if (kind_of(entry) == Entrant::clock) {
    const ClockId clock(entry.id);
    return world_.values[detail_of(entry)] == 0 || world_.clocks.firing_time(clock) != entry.time ||
           world_.clocks.activity(clock) != Activity::running || world_.has_lapsed(world_.clocks.delay(clock));
  }
  if (kind_of(entry) == Entrant::anonymous) return r_.has_contacts && world_.has_lapsed(DelayId(detail_of(entry)));
  return kind_of(entry) == Entrant::channel && r_.channels.weights().firing_time(entry.id) != entry.time;
}

[[gnu::always_inline]] inline double EventLoop::first_queued() {
  ClockQueue& queue = world_.queue;
  if (queue.size() > purge_at_) [[unlikely]]
    purge();
  for (; !queue.empty(); queue.pop()) {
    if (queue.top().time > prefetched_until_) [[unlikely]] {
      if (queue.at_hand().size() > 4) prefetch_firings(r_);
      prefetched_until_ = queue.at_hand().front().time;
    }
    if (!is_stale(queue.top())) return queue.top().time;
  }
  return infinity;
}

[[gnu::always_inline]] inline EventLoop::Next EventLoop::take_lone(const ClockQueue::Entry& entry) {
  if (kind_of(entry) == Entrant::anonymous) return {Entrant::anonymous, detail_of(entry), entry.id};
  if (kind_of(entry) == Entrant::channel) return {Entrant::channel, r_.channels.try_clock(world_, entry.id)};
  return {kind_of(entry), entry.id};
}

}  // namespace clockrace
