// The arrays that hold the tallies' histograms. Their lengths are known only once every replicate has run.
#pragma once

#include <clockrace/io/result/columns.hpp>

namespace clockrace {

// Calls visit(column, all its values) for each.
void for_each_histogram_array(const ResultLayout& layout, const ResultColumns& columns, const Histograms& histograms,
                              const std::function<void(Column, const Values&)>& visit);

}  // namespace clockrace
