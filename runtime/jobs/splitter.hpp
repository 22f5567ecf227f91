// Multilevel splitting with fixed numbers of copies. Each path is the root of a tree, which one lane walks depth first.
// With a target it follows RESTART (Villén-Altamirano 1991): a copy ends when it falls below the level at which it was
// made, and any other replicate is copied again each time that it comes back up.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>
#include <clockrace/runtime/study/simulator.hpp>

namespace clockrace {

// There is one ladder, or one for each scenario.
std::unique_ptr<Worker> make_splitter(const Net& net, const DriverPlan& driver, std::span<const Ladder> ladders);

}  // namespace clockrace
