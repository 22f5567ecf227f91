// What every driver offers, and what it asks of the job that it runs.
//
// A driver holds a replicate in each of its lanes, of which it may have just one. Each replicate runs at its own pace
// towards its own target time, and the job hears when it gets there, stops or fails.
#pragma once

#include <clockrace/components/random_stream.hpp>
#include <clockrace/components/replicate_state.hpp>
#include <clockrace/components/result_block.hpp>
#include <clockrace/systems/lanes/lane_table.hpp>
#include <clockrace/systems/messages/failure.hpp>

namespace clockrace {

class TallySheet;

class Job {
 public:
  virtual ~Job() = default;

  // Starts or resumes a replicate in the lane, or says that there is none left for it.
  virtual bool fill(std::size_t lane) = 0;
  // Nothing more happens in these lanes up to their targets. Each must get a target that is not before its next change,
  // or be released.
  virtual void reach(LaneMask lanes) = 0;
  // `stop` holds at this time. The lane must be released, unless the job changes a slot so that it no longer does.
  virtual void stop(std::size_t lane, double time) = 0;
  // The lane has been released. Its slots are those of the failure.
  virtual void fail(std::size_t lane, const PathFailure& failure) = 0;
  // It is asked many times a second. If it is false the run ends, and the replicates are lost.
  virtual bool goes_on() = 0;
};

struct PathStart {
  const std::vector<double>& slots;  // a Starter's, or a saved replicate's
  StreamAddress address;
  double target = 0;
  EventLog* log = nullptr;
  bool same_slots = false;  // as at this driver's last start, which may save it work
  TallySheet* tallies = nullptr;
};

// Consecutive particles of a filter, each of which is only a row of numbers: its slots, and then its events.
struct Cohort {
  std::span<const double* const> from;  // all at one time
  double* to = nullptr;
  std::size_t stride = 0;
  StreamAddress address;  // of the first
  std::span<const double> targets;
};

// One for each thread. The functions that a job calls may throw PathFailure.
class Driver {
 public:
  virtual ~Driver() = default;

  // Runs until the job has no more replicates, of which it has about this many.
  void run(Job& job, std::size_t replicates);

  virtual void start(std::size_t lane, const PathStart& start) = 0;
  // With a fresh future, which the address decides.
  void resume(std::size_t lane, const ReplicateState& saved, const StreamAddress& address, double target,
              TallySheet* tallies = nullptr);
  // Does what resuming each, giving it those targets and saving it would, but row by row. Of the job it calls only
  // fail(). Returns false, having done nothing, unless the replicates are sure to keep in step with nothing else due.
  virtual bool carry(Job& /*job*/, const Cohort& /*cohort*/) { return false; }
  void release(std::size_t lane) {
    live_ &= ~lane_bit(lane);
    vacant_ |= lane_bit(lane);
  }

  // Values that are derived from the marking may be stale, and the time may be that of the next change.
  State state(std::size_t lane) const { return {slots_ + lane, width_}; }
  virtual double events(std::size_t lane) = 0;
  double* targets() const { return targets_; }
  // Of the lanes that have reached their targets: their markings hold at all earlier times.
  const double* next_changes() const { return next_changes_; }
  LaneMask live() const { return live_; }
  // Lanes move up as they run out of work. A job's own data goes by this number, below 64, which moves with them.
  std::size_t seat(std::size_t lane) const { return seats_[lane]; }

  // The rest take a time from the lane's last firing up to its next change.

  // Puts the recorded integrals and maxima in their slots, whose former values the caller must put back.
  virtual void read_accumulated(std::size_t /*lane*/, double /*time*/) {}
  // The replicate may go on afterwards only if it has stopped at that time.
  void save(std::size_t lane, double time, ReplicateState& saved);
  // Ends the path there, and brings its functionals up to date.
  virtual void close(std::size_t /*lane*/, double /*time*/, Status) {}

  // Runs scalar code for a lane. If that fails, so does the replicate.
  template <class Code>
  void guarded(std::size_t lane, Code code) {
    try {
      code();
    } catch (const PathFailure& failure) {
      fail(lane, failure);
    }
  }

 protected:
  explicit Driver(const Net& net) : net_(net) {}

  // Sets the width and the three pointers.
  virtual void open(std::size_t replicates) = 0;
  // Moves every live lane on, for well under a second.
  virtual void advance() = 0;
  // The job has no more work for these lanes. The driver may narrow.
  virtual void retire(LaneMask /*lanes*/) {}
  // As start(), with what the replicate keeps outside its slots.
  virtual void restore(std::size_t lane, const PathStart& start, const ReplicateState& saved) = 0;
  virtual void save_own(std::size_t lane, double time, ReplicateState& saved) = 0;

  bool is_live(std::size_t lane) const { return (live_ & lane_bit(lane)) != 0; }
  template <class Code>
  void for_each_live(LaneMask lanes, Code code) {
    for_each_lane(lanes & live_, [&](std::size_t lane) { guarded(lane, [&] { code(lane); }); });
  }

  const Net& net_;
  Job* job_ = nullptr;
  std::size_t width_ = 0;
  double *slots_ = nullptr, *targets_ = nullptr, *next_changes_ = nullptr;
  LaneMask live_ = 0, vacant_ = 0;
  std::array<std::size_t, most_lanes> seats_{};

 private:
  void fill_vacant();
  void fail(std::size_t lane, const PathFailure& failure);
};

// A net laid out for one driver. It is immutable, and shared by all threads.
class DriverPlan {
 public:
  virtual ~DriverPlan() = default;

  virtual std::unique_ptr<Driver> make_driver() const = 0;
  // The most replicates that a driver runs side by side.
  virtual std::size_t lanes() const = 0;
  // Whether the net is small enough that the driver has written out its every instance.
  virtual bool writes_out() const { return true; }
  // Whether the driver keeps this derived value up to date, and relies on it.
  virtual bool tracks(std::uint32_t /*derived*/) const { return false; }

  std::string explanation;  // how it runs the method, and why
};

}  // namespace clockrace
