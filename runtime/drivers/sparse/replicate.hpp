// One replicate of the sparse driver, in which an event costs only what it touches. It is a value: a copy goes on
// alike.
#pragma once

#include <clockrace/runtime/drivers/sparse/delays.hpp>
#include <clockrace/systems/firing/untimed.hpp>
#include <clockrace/systems/likelihood/drifts.hpp>
#include <clockrace/systems/samplers/channels.hpp>
#include <clockrace/systems/sums/tracked_values.hpp>

#include <functional>

namespace clockrace {

// Whatever changes a replicate may throw PathFailure, after which it must be started again.
class SparseReplicate {
 public:
  SparseReplicate(const Net& net, const SparsePlan& plan);

  // Goes to time 0 and fires the immediates. `same_start` says that the values are those of the last call.
  void start(const std::vector<double>& values, bool same_start, const StreamAddress& address, EventLog* log);

  static constexpr std::size_t steps_between_polls = 1 << 12;
  enum class Progress { paused, stopped, passed };
  // Goes on until `stop` holds, for some steps, or until the next firing is known to lie after `time`. The marking is
  // then that at `time`, and now() may be later; that firing is the first of the next call.
  Progress run(double time, std::size_t steps);

  // Gives a copy draws of its own from here on, keeping its clocks' ages.
  void branch(const Stream& stream);
  // From now on run() also stops once the importance has reached this level, if it is not infinite.
  void aim_for(double level);
  bool reached_level() const { return reached_level_; }

  // Brings the functionals up to the path's end, and moves now() there.
  void close_functionals(double time);

  double now() { return world_.now(); }
  double events() const { return events_; }
  State state() { return world_.state(); }
  void read_integrals(std::uint32_t derived, double time) { tracked_.read_integrals(world_, derived, time); }

  // For run_steps.
  void prepare(const Step&) { settle_derived(); }
  void assign(std::uint32_t block, std::uint32_t slot, double value);

 private:
  friend class LogFollower;

  static constexpr std::size_t least_purge = 256;

  // What fires next: a clock, a channel, the gate of an appointment, or the delay of an anonymous token.
  struct Pending {
    Entrant kind = Entrant::clock;
    std::uint32_t id = none;
    std::uint32_t token_number = none;
  };

  // A token that a firing is about to take, other than its clock's own.
  struct Taking {
    Instance taker;
    std::uint32_t block, pool;
    double present;
    bool empties;  // the firing takes all the rest too
  };

  struct Arrival {
    std::uint32_t slot;
    double time;
  };

  struct Streak {
    double time;
    std::uint32_t channel = none;
  };

  void restore(const std::vector<double>& values);
  void rebuild(const std::vector<double>& values, bool same_start);

  bool lapsed(std::uint32_t delay) const;
  bool stale(const ClockQueue::Entry& entry) const;
  double first_queued();
  Streak run_channels(double limit, std::size_t& steps);
  void run_anonymous(double limit, std::size_t& steps);
  Pending find_next(double time, std::size_t& steps);
  Pending untied(const ClockQueue::Entry& entry);
  void purge();
  void pass_horizon();
  void redraw_all();

  // In replicate_ties.cpp.
  bool is_decimal(const ClockQueue::Entry& entry) const;
  FineTime fine_time(const ClockQueue::Entry& entry) const;
  bool stale(const ImminentQueue::Entry& imminent) const;
  FineTime first_imminent();
  void take_due(const ClockQueue::Entry& entry);
  void take_instant(double time);
  void put_back_due();
  void enter_tie(const ClockQueue::Entry& entry);
  Pending win_tie();
  Pending break_tie();
  Pending continue_tie();
  Pending begin_instant(const ClockQueue::Entry& first);
  Pending pop_imminent();
  Pending race_imminent();

  void fire(Pending pending);
  bool change_counts(const Effect& effect, const Instance& instance);
  void fire_effect(const Effect& effect, const Instance& instance, std::int64_t token_number);
  void leave_brackets(const Effect& effect, Instance instance);
  void review_limits(Instance instance);
  void notify(std::uint32_t slot);
  void fire_instance(Instance instance, std::uint32_t own_token = none, std::int64_t token_number = -1);
  void count_event(const Instance& instance);
  void move_tokens(std::uint32_t block, std::uint32_t slot, double change, std::uint32_t own_token);
  void note_token(std::uint32_t slot, std::uint32_t token);
  void set_waits(Instance instance);
  void make_moves(Instance instance, std::uint32_t own_token);
  void announce(std::uint32_t block, std::uint32_t slot);
  void set_alone(std::uint32_t block, std::uint32_t slot, double value);
  void set(std::uint32_t block, std::uint32_t slot, double value);
  void settle_derived();
  void settle_terms();
  void fire_immediates();
  void book_firing(Pending pending);

  void book_change(std::uint32_t slot) {
    drifts_.mark(world_, slot);
    delays_.contacts().note_change(world_, slot);
  }

  void add_branch(std::uint32_t gate, const std::vector<std::uint32_t>& rivals);
  void check_end();
  void review();
  void review_channels();

  World world_;
  Channels channels_;
  Delays delays_;
  Gates gates_;
  TrackedValues tracked_;
  Drifts drifts_;
  TieBreak ties_;
  std::vector<ClockQueue::Entry> due_;
  std::uint32_t tickets_ = 0;
  bool has_channels_, has_contacts_, has_functionals_, books_branches_ = false;
  bool streaks_ = false;  // nothing but brackets and drifts look at a firing that only changes counts
  double level_ = infinity;
  bool reached_level_ = false;

  Pending pending_;
  Effect slid_;
  Instance firing_;
  std::int64_t token_taken_ = -1;
  std::vector<Arrival> arrivals_;  // of the tokens that the firing is about, if it reads `waited`
  bool notes_arrivals_ = false;
  std::function<std::uint32_t(const Taking&)> choose_token_;  // a log's, in place of the model's
  double events_ = 0, review_at_ = 0;
  bool stopped_ = false, whole_ = false;  // `whole_` is false after a failure
  std::size_t purge_at_ = 0, purge_imminent_at_ = 0;
  double prefetched_until_ = 0;
  InstantWatch instant_;
  EventLog* log_ = nullptr;
  LargeColumn<double> start_values_;  // once a replicate has been undone, if no slot has a reader to tell
  std::vector<std::pair<std::uint32_t, std::uint32_t>> occupied_at_start_;  // blocks and slots
};

}  // namespace clockrace
