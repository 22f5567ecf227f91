// Which delays can run on lanes.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// What keeps the net's delays off the lanes, or "". On lanes a clock is a firing time and nothing more, and a firing
// takes at most one token from a place with clocks.
std::string obstacle_to_lane_clocks(const Net& net);

// The most clocks that an instance of a delay can ever run, or infinity.
double most_clocks(const Net& net, const Family& delay, std::uint32_t row);

}  // namespace clockrace
