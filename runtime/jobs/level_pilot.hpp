// Finds the levels and copies of splitting with a target. Its draws are the same for every seed, and no estimate has
// them.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>

namespace clockrace {

// One for each scenario. Where the pilot cannot climb to the target, there is a warning.
std::vector<Ladder> find_ladders(const Net& net, const DriverPlan& driver, std::vector<std::string>& warnings);

// For the result. Shorter ladders are filled up with NaN.
std::vector<FixedArray> ladder_arrays(const std::vector<Ladder>& ladders);

}  // namespace clockrace
