// Which nets can run on lanes.
#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>

namespace clockrace {

bool has_too_many_instances(const Net& net);

// What keeps the net off the lanes, or "".
std::string obstacle_to_lanes(const Net& net);
// The same for keeping its tokens' clocks in rows. Queues may serve where those do not.
std::string obstacle_to_clock_rows(const Net& net);

// Whether a step, with all its clocks and the whole of plan.before, costs more than the sparse driver would spend on
// what one firing changes. The plan has this many rows so far.
bool is_cheaper_sparse(const Net& net, const LanePlan& plan, Row rows);

// Whether the method leaps, and a count that a hazard changes may become large enough for that.
bool may_leap(const Net& net);

// The most clocks that an instance of a delay can ever run, or infinity.
double most_clocks(const Net& net, Instance delay);

}  // namespace clockrace
