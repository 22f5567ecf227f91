#pragma once

#include <clockrace/components/lane_columns.hpp>

namespace clockrace {

// What each outcome does to one row, as whole numbers that span less than 2^52.
struct RowChanges {
  Row row = 0;
  bool replaces = false;
  std::vector<double> by_outcome;
};

// With `steps` above 1, the fields have room for the sum of that many outcomes' changes.
std::vector<ChangeWord> pack_changes(const std::vector<RowChanges>& rows, double steps = 1);

}  // namespace clockrace
