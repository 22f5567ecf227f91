// The job of a study that looks at its paths between the samples too: at the rows of the data, or at the ends of
// batches. It stores samples as the Recorder does, and draws the observations.
#pragma once

#include <clockrace/components/fitted_paths.hpp>
#include <clockrace/runtime/jobs/sample_writer.hpp>
#include <clockrace/runtime/study/simulator.hpp>
#include <clockrace/systems/observations/timeline.hpp>

namespace clockrace {

// With `fitted`, each path first repeats a lineage of a filter, pause by pause, and then goes on as a forecast. Its
// chain and its filter's log-likelihood are then the last two extras.
std::unique_ptr<Worker> make_visit_recorder(const Net& net, const DriverPlan& driver, const SamplePlan& samples,
                                            const Timeline& timeline, const FittedPaths* fitted = nullptr);

}  // namespace clockrace
