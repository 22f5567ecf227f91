// Intervals from one long replicate, whose batches of time stand in for independent ones.
#pragma once

#include <clockrace/io/report/cells.hpp>
#include <clockrace/io/report/intervals.hpp>

namespace clockrace {

bool has_batches(ResultReader& reader, const Quantity& quantity);

// Gives the estimates of these cells, or of their differences from another scenario, their errors and intervals.
void use_batch_means(ResultReader& reader, const Quantity& quantity, std::uint64_t scenario,
                     std::optional<std::uint64_t> versus, Cells cells, std::vector<Estimate>& estimates);

}  // namespace clockrace
