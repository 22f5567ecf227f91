#pragma once

#include <clockrace/runtime/drivers/ode/ode_plan.hpp>

namespace clockrace {

std::unique_ptr<Worker> make_worker(const Net& net, const OdePlan& plan);

}  // namespace clockrace
