// Writes a replicate's outcomes at its end, and those of its batches.
#pragma once

#include <clockrace/runtime/jobs/reading.hpp>

namespace clockrace {

class TallySheet;

class OutcomeWriter {
 public:
  OutcomeWriter(const Net& net, const ReadingPlan& plan);

  void write(Driver& driver, std::size_t lane, double time, ResultBlock& block, std::size_t path);

  // What the averages and the tallies have added up, for a replicate that has just reached the end of this batch.
  // `totals` are those of the batches before it, and are brought up to date.
  void write_batch(State state, TallySheet* tallies, std::size_t batch, std::vector<double>& totals, ResultBlock& block,
                   std::size_t path);

 private:
  const Net& net_;
  const ReadingPlan& plan_;
  Reading reading_;
  std::vector<std::uint32_t> averages_;  // slots
};

}  // namespace clockrace
