// The driver that runs one replicate at a time, of any net, by any exact method.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>

namespace clockrace {

struct SparsePlan;

std::unique_ptr<DriverPlan> plan_sparse_driver(const Net& net, std::shared_ptr<const SparsePlan> plan);

}  // namespace clockrace
