// Stores samples of replicates that run on lanes.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/components/result_block.hpp>
#include <clockrace/runtime/drivers/rows/lane_log.hpp>
#include <clockrace/systems/lanes/lane_table.hpp>

#include <array>

namespace clockrace {

struct ObserverPlan {
  explicit ObserverPlan(const Net& net);

  struct Output {
    Row row;
    std::uint32_t variable, element;
  };
  // change(x): the program leaves x in `value`, and the observer puts its change in `slot`.
  struct Change {
    Row value, slot;
  };
  struct Stage {
    LaneProgram program;
    std::vector<Change> changes;
  };

  std::vector<Output> copied, computed;
  std::vector<std::uint32_t> integrals;  // the derived values of that kind that are recorded
  RowLayout layout;
  std::vector<Row> inputs;  // the slots that the stages read
  std::vector<Stage> stages;
  std::size_t changes = 0;
};

// Places are copied straight to the block. For observables, samples from any lanes and times queue up side by side in a
// table of their own, and one run of the program computes a tableful.
class LaneObserver {
 public:
  LaneObserver(const Net& net, const ObserverPlan& plan);

  void begin(ResultBlock& block);

  // Takes a path's state before its first firing, from which the first sample's changes are measured.
  void start(State state, std::size_t seat) {
    if (plan_.changes > 0) enqueue(state, {seat, 0, 0});
  }

  // How many sample times are below `time`, given that `passed` are.
  std::size_t samples_before(double time, std::size_t passed) const {
    // Times are most often evenly spaced, and a right guess takes no branch that depends on the time.
    const double steps = std::min(time * samples_per_time_, last_sample_);
    const std::size_t guess = steps > 0 ? static_cast<std::int64_t>(steps) : 0;
    return times_[guess] < time && time <= times_[guess + 1] ? std::max(guess + 1, passed) : search(time, passed);
  }

  // Stores the state as the samples from `first` up to `last`, numbered path * times + sample. The state's time and
  // integrals must be those of the samples if anything computed reads them. `seat`, below 64, is the same throughout a
  // path.
  void sample(State state, std::size_t seat, std::size_t first, std::size_t last) {
    if (first == last) return;
    if (block_->in_runs) {
      first = add_run(last);
      last = first + 1;
    }
    for (const Target& target : copied_) {
      const double value = state[target.row];
      for (std::size_t at = first; at < last; ++at) target.values[at * target.stride] = value;
    }
    if (!computed_.empty()) queue(state, seat, first, last);
  }

  // Stores the samples before the times of these lanes, and moves their cursors and the row `next_sample` on. Each time
  // must be past its next sample's. Returns the lanes left to the driver: any whose path ends, or all if the time is
  // read.
  LaneMask pass_samples(LaneTable& table, LaneMask lanes, LaneCursor* cursors, Row next_sample);

  LaneLog& log() { return log_; }

  // The block is whole only after this.
  void flush();

  bool reads_time() const { return reads_time_; }
  bool fills_runs() const { return !reads_time_ && plan_.changes == 0; }

 private:
  struct Target {
    Row row;
    double* values;
    std::size_t stride;
  };
  struct Queued {
    std::size_t seat, first, last;  // a path's start stands for no samples
  };

  std::size_t add_run(std::size_t end) {
    const std::size_t run = block_->run_ends.size();
    if (run == room_) make_room(2 * room_);
    block_->run_ends.push_back(end);
    return run;
  }
  void make_room(std::size_t runs);
  void aim();
  std::size_t search(double time, std::size_t passed) const;
  template <std::size_t count>
  LaneMask pass_scalars(LaneTable& table, LaneMask lanes, LaneCursor* cursors, Row next_sample);
  void compute_queued();
  void enqueue(State state, Queued samples);
  void queue(State state, std::size_t seat, std::size_t first, std::size_t last);

  const Net& net_;
  const ObserverPlan& plan_;
  bool reads_time_;
  std::vector<double> times_;  // ends with infinity
  double samples_per_time_, last_sample_;
  ResultBlock* block_ = nullptr;
  std::size_t scalars_ = 0;  // if they are all that is recorded, and not in runs
  std::size_t room_ = 0;     // for runs
  std::vector<Target> copied_, computed_;
  LaneLog log_;
  LaneTable table_;
  std::vector<Queued> queued_;
  std::vector<double> previous_;  // [change][seat]
};

}  // namespace clockrace
