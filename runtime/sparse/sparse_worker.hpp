#pragma once

#include <clockrace/runtime/simulator.hpp>
#include <clockrace/runtime/sparse/sparse_plan.hpp>

namespace clockrace {

// Runs a block's paths one after another.
std::unique_ptr<Worker> make_sparse_worker(const Net& net, const SparsePlan& plan);

}  // namespace clockrace
