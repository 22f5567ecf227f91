#pragma once

#include <clockrace/runtime/drivers/leaping/leap_plan.hpp>

namespace clockrace {

std::unique_ptr<Worker> make_worker(const Net& net, const LeapPlan& plan);

}  // namespace clockrace
