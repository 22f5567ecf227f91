// The shares of the variance of a mean, over the ranges of a sweep, that are due to each parameter.
#pragma once

#include <clockrace/io/report/estimates.hpp>

namespace clockrace {

struct SobolIndex {
  Estimate first_order, total;
};

// As [cell, swept parameter]. A point counts only if all its scenarios have a finite mean.
std::vector<SobolIndex> sobol_indices(Estimator& estimator, const ResultContents& contents, const Quantity& quantity,
                                      Cells cells);

}  // namespace clockrace
