#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/components/result_block.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace {

// Whose draws a path has. With common random numbers, every scenario has those of the first.
inline StreamAddress address_of(const Net& net, std::uint64_t seed, std::uint64_t path) {
  return {seed, net.common_random ? 0 : path / net.layout.replicates, path % net.layout.replicates};
}

// Stores the functionals, at the end of a path, as the block's last extras. Throws PathFailure if they are biased. A
// functional beyond the extras is not stored: it is the time for which a rate in t that matters was 0 in the sampled
// model.
void record_functionals(const Net& net, State state, ResultBlock& block, std::size_t path);

// Every slot at the start of the first replicate. Throws PathFailure.
std::vector<double> first_state(const Net& net);

// Makes the slots of a replicate at time 0. One for each worker.
class Starter {
 public:
  explicit Starter(const Net& net);

  // Whether the start differs among the replicates of a scenario.
  bool random() const { return random_; }

  // Brings values() to the start of this path, and says whether they may have changed. Values that are derived from the
  // marking are left to the driver. Lags have their initial values, from which changes are measured too. Throws
  // PathFailure.
  bool start(std::uint64_t seed, std::uint64_t path);
  const std::vector<double>& values() const { return values_; }

  // Stores the drawn parameters as the block's first extras.
  void record_draws(ResultBlock& block, std::size_t path) const;

 private:
  const Net& net_;
  std::vector<double> values_;
  std::vector<std::uint32_t> derived_parameters_;
  std::vector<std::uint32_t> observed_;  // the derived values that are recorded, if any is a change
  bool random_ = false;
  std::optional<std::uint64_t> scenario_;
  Variates variates_;
};

}  // namespace clockrace
