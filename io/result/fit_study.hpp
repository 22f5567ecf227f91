// Fits a model to its data, and runs the study of the replicates that are drawn given them.
#pragma once

#include <clockrace/io/result/run_study.hpp>
#include <clockrace/runtime/fitted_model.hpp>

namespace clockrace {

// As run_study, but it has no shards and no event log. The model's summaries say whether the fit has converged; there
// are none if the result was finished already. Checkpoints and other ranks serve the fit too.
RunReport fit_study(FittedModel& model, const RunOptions& options);

}  // namespace clockrace
