// Runs a study with a precision. Each round has more replicates, among them all of the last, until they are enough.
#pragma once

#include <clockrace/io/result/run_study.hpp>

namespace clockrace {

// As run_study. How many replicates a round has depends only on the results of the one before.
RunReport run_in_rounds(const Simulator& simulator, const RunOptions& options);

}  // namespace clockrace
