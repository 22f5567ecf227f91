#pragma once

#include <clockrace/components/lane_columns.hpp>
#include <clockrace/systems/expression/graph.hpp>
#include <clockrace/systems/expression/time_integral.hpp>
#include <clockrace/systems/expression/time_peak.hpp>
#include <clockrace/systems/lanes/kernels.hpp>

namespace clockrace {

// A slot that adds up an integrand over time.
struct LaneIntegral {
  std::uint32_t slot = 0;  // holds the integral up to the previous time
  Row integrand = 0;
  std::uint32_t element = 0;
  std::shared_ptr<const TimeIntegral> in_time;  // instead, if the integrand uses t
  NodeId body = 0;                              // the integrand, while the plan is made
  double since = 0;                             // the time before this is left out
};

// One element of a maximum.
struct LanePeak : PeakRows {
  std::uint32_t element = 0;
  std::shared_ptr<const TimePeak> in_time;  // in place of the row of values, if they use t
  NodeId body = 0;
};

}  // namespace clockrace
