// Writes the recorded values of a replicate's state into a block of results.
#pragma once

#include <clockrace/runtime/jobs/reading.hpp>
#include <clockrace/runtime/jobs/sample_batch.hpp>

namespace clockrace {

struct SamplePlan : ReadingPlan {
  SamplePlan(const Net& net, const DriverPlan& driver);

  // A recorded variable that is just consecutive slots, as a place is.
  struct Copied {
    std::uint32_t variable, first_slot, elements;
  };

  std::vector<Copied> copied;
  std::vector<std::uint32_t> computed;  // the other variables
  std::optional<BatchPlan> batch;       // for those, unless they are computed one sample at a time
  ReadingPlan outcomes;
};

class SampleWriter {
 public:
  SampleWriter(const Net& net, const SamplePlan& plan);

  // Whether a sample changes only when something fires.
  bool fills_runs() const { return !plan_.reads_time && plan_.changes == 0; }
  // Of a variable, until the next write. It is by runs if the block is.
  double* column(std::uint32_t variable) const { return columns_[variable]; }

  void begin(ResultBlock& block);
  void start_path(const std::vector<double>& slots, std::size_t seat);
  // Stores the lane as it is at `time`, as the samples from `first` up to `last`, numbered path * times + sample.
  [[gnu::always_inline]] void write(Driver& driver, std::size_t lane, double time, std::size_t first,
                                    std::size_t last) {
    if (!plan_.borrowed.empty() || plan_.changes > 0) return write_as_of(driver, lane, time, first, last);
    if (first < last) store(driver.state(lane), driver.seat(lane), first, last);
  }
  // The block is whole only after this.
  void flush();

 private:
  void make_room(std::size_t runs);
  void write_as_of(Driver& driver, std::size_t lane, double time, std::size_t first, std::size_t last);
  void compute(State state, std::size_t first, std::size_t last);

  // Writes the samples from `first` up to `last`, which are all alike.
  template <class ValueOf>
  [[gnu::always_inline]] static void fill(double* column, std::size_t elements, std::size_t first, std::size_t last,
                                          const ValueOf& value_of) {
    if (elements == 1 && last == first + 1) {
      column[first] = value_of(0);
      return;
    }
    if (elements == 1) return std::fill(column + first, column + last, value_of(0));
    double* sample = column + first * elements;
    for (std::uint32_t k = 0; k < elements; ++k) sample[k] = value_of(k);
    for (std::size_t at = first + 1; at < last; ++at) std::copy_n(sample, elements, column + at * elements);
  }

  [[gnu::always_inline]] void store(State state, std::size_t seat, std::size_t first, std::size_t last) {
    if (block_->in_runs) {
      first = block_->run_ends.size();
      if (first == room_) make_room(2 * room_);
      block_->run_ends.push_back(last);
      last = first + 1;
    }
    for (const SamplePlan::Copied& place : plan_.copied)
      fill(columns_[place.variable], place.elements, first, last,
           [&](std::uint32_t k) { return state[place.first_slot + k]; });
    if (batch_) return batch_->add(state, seat, first, last);
    if (!plan_.computed.empty()) compute(state, first, last);
  }

  const Net& net_;
  const SamplePlan& plan_;
  ResultBlock* block_ = nullptr;
  std::size_t room_ = 0;  // for runs
  std::vector<double*> columns_;
  std::optional<SampleBatch> batch_;
  Reading reading_;
};

}  // namespace clockrace
