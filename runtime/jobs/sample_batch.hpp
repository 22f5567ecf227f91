// A short cut for the observables of a net that is written out. Samples from any lanes and times queue up side by side
// in a table of their own, and one run of a program computes a tableful.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/lanes/lane_table.hpp>

namespace clockrace {

struct BatchPlan {
  struct Wanted {
    std::uint32_t variable;
    const Formula* value;
    std::uint32_t elements;
  };
  // `needs` are the derived values that those read.
  BatchPlan(const Net& net, const std::vector<std::uint32_t>& needs, const std::vector<Wanted>& wanted);

  struct Output {
    Row row;
    std::uint32_t variable, element, elements;
  };
  // change(x): the program leaves x in `value`, and the batch puts its change in `slot`.
  struct Change {
    Row value, slot;
  };
  struct Stage {
    LaneProgram program;
    std::vector<Change> changes;
  };

  RowLayout layout;
  std::vector<Row> inputs;  // the slots that the stages read
  std::vector<Stage> stages;
  std::vector<Output> outputs;
  std::size_t changes = 0;
};

class SampleBatch {
 public:
  // `columns` will point to each recorded variable's samples whenever a tableful is computed.
  SampleBatch(const BatchPlan& plan, const std::vector<double*>& columns);

  // The state stands for the samples from `first` up to `last`. With none, it is a path's start, from which changes are
  // measured. The seat is the same throughout a path.
  void add(State state, std::size_t seat, std::size_t first, std::size_t last) {
    for (const Row input : plan_.inputs) table_.at(input, queued_.size()) = state[input];
    queued_.push_back({seat, first, last});
    if (queued_.size() == table_.width()) flush();
  }
  void flush();

 private:
  struct Queued {
    std::size_t seat, first, last;
  };

  const BatchPlan& plan_;
  const std::vector<double*>& columns_;
  LaneTable table_;
  std::vector<Queued> queued_;
  std::vector<double> previous_;  // [change][seat]
};

}  // namespace clockrace
