#pragma once

#include <clockrace/runtime/drivers/sparse/planning.hpp>
#include <clockrace/runtime/study/simulator.hpp>

namespace clockrace {

// Runs a block's paths one after another.
std::unique_ptr<Worker> make_sparse_worker(const Net& net, const SparsePlan& plan);

}  // namespace clockrace
