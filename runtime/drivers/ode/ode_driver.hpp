#pragma once

#include <clockrace/runtime/drivers/driver.hpp>

namespace clockrace {

// Throws InputError on what the method cannot do. The net's equalities are widened to their crossings.
std::unique_ptr<DriverPlan> plan_ode_driver(Net& net);

}  // namespace clockrace
