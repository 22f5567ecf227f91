#pragma once

#include <clockrace/io/result/run_study.hpp>

namespace clockrace {

// A variable with no axes, at the last sample time of the first scenario.
struct Headline {
  std::string name;
  double mean = 0;
  std::optional<double> sd;  // absent with one replicate
};

// Up to `most` of them, from the finished result of a run with these options.
std::vector<Headline> read_headlines(const ResultLayout& layout, const RunOptions& options, std::size_t most);

}  // namespace clockrace
