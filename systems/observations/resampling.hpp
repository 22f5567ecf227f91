// From the weights of a filter's particles to their parents.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace clockrace {

class Resampler {
 public:
  // Returns the log of the mean weight. A log weight that is NaN counts as -inf.
  double weigh(std::span<const double> log_weights);

  // Systematic resampling by those weights, not all of which are 0. The parents rise, and there may be any number.
  void choose(double uniform, std::span<std::uint32_t> parents);

 private:
  std::vector<double> weights_;
  std::vector<std::uint32_t> firsts_;
  std::size_t count_ = 0;
  double total_ = 0;
};

}  // namespace clockrace
