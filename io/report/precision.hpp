// How many replicates a precision takes, to judge by a result.
#pragma once

#include <clockrace/components/result_layout.hpp>
#include <clockrace/io/result/reader.hpp>

namespace clockrace {

struct PrecisionCheck {
  double needed = 0;     // in each scenario. It is infinity if an estimate has no interval yet
  std::string widest;    // what the estimate that needs the most is like, in words
  bool is_zero = false;  // that one's mean, or else it has none
};

// A sampled variable is taken at the last sample time.
PrecisionCheck check_precision(ResultReader& reader, const Precision& precision);

}  // namespace clockrace
