// Stores samples of replicates that run on lanes.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/components/result_block.hpp>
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

  // Stores the state as the samples from `first` up to `last`, numbered path * times + sample. The state's time and
  // integrals must be those of the samples if anything computed reads them. `seat`, below 64, is the same throughout a
  // path.
  void sample(State state, std::size_t seat, std::size_t first, std::size_t last) {
    for (const Target& target : copied_) {
      const double value = state[target.row];
      for (std::size_t at = first; at < last; ++at) target.values[at * target.stride] = value;
    }
    if (!computed_.empty()) queue(state, seat, first, last);
  }

  // The block is whole only after this.
  void flush();

  bool reads_time() const { return reads_time_; }

 private:
  struct Target {
    Row row;
    double* values;
    std::size_t stride;
  };
  struct Queued {
    std::size_t seat, first, last;
  };

  void queue(State state, std::size_t seat, std::size_t first, std::size_t last);

  const Net& net_;
  const ObserverPlan& plan_;
  bool reads_time_;
  std::vector<Target> copied_, computed_;
  LaneTable table_;
  std::vector<Queued> queued_;
  std::vector<double> previous_;  // [change][seat]
};

}  // namespace clockrace
