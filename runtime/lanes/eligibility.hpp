// Which nets can run on lanes.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// What keeps the net off the lanes, or "".
std::string obstacle_to_lanes(const Net& net);

// The most clocks that an instance of a delay can ever run, or infinity.
double most_clocks(const Net& net, const Family& delay, std::uint32_t row);

}  // namespace clockrace
