// Which nets can run on lanes.
#pragma once

#include <clockrace/components/lane_columns.hpp>
#include <clockrace/components/net.hpp>

namespace clockrace {

// What keeps the net off the lanes, or "".
std::string obstacle_to_lanes(const Net& net);

// Whether running the whole of a step's program costs more than the sparse driver would spend on the parts that one
// firing changes. The program has this many rows.
bool is_cheaper_sparse(const Net& net, const LaneProgram& program, Row rows);

// The most clocks that an instance of a delay can ever run, or infinity.
double most_clocks(const Net& net, const Family& delay, std::uint32_t row);

}  // namespace clockrace
