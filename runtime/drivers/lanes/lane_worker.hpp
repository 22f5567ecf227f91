#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>
#include <clockrace/runtime/study/simulator.hpp>

namespace clockrace {

// Runs one replicate in each SIMD lane.
std::unique_ptr<Worker> make_lane_worker(const Net& net, const LanePlan& plan);

}  // namespace clockrace
