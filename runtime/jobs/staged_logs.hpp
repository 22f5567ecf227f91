#pragma once

#include <clockrace/components/hidden_stages.hpp>
#include <clockrace/runtime/study/simulator.hpp>

namespace clockrace {

// Runs a worker of the staged net, and turns its event logs into the model's.
std::unique_ptr<Worker> hide_stages(const StagedNet& staged, std::unique_ptr<Worker> worker);

}  // namespace clockrace
