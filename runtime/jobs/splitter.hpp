// Multilevel splitting with a fixed number of copies. Each path is the root of a tree, which one lane walks depth
// first, so that only one saved replicate for each level is held.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>
#include <clockrace/runtime/study/simulator.hpp>

namespace clockrace {

std::unique_ptr<Worker> make_splitter(const Net& net, const DriverPlan& driver);

}  // namespace clockrace
