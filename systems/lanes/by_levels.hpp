#pragma once

#include <clockrace/components/lane_columns.hpp>

namespace clockrace {

// The same program, with like instructions side by side: those of one operation at one depth, as a family's rows are.
// It uses rows from `first_free` on, at most one for each instruction.
LaneProgram by_levels(const LaneProgram& program, Row first_free);

}  // namespace clockrace
