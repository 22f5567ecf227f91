// The job of an ordinary study: it takes each path from time 0 to its end, and stores its samples.
#pragma once

#include <clockrace/runtime/jobs/sample_writer.hpp>
#include <clockrace/runtime/study/simulator.hpp>

namespace clockrace {

std::unique_ptr<Worker> make_recorder(const Net& net, const DriverPlan& driver, const SamplePlan& samples);

}  // namespace clockrace
