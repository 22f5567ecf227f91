// A CSV table as each part of a model takes it. The compiler finds the columns of indexed values, since that takes the
// members of their sets.
#pragma once

#include <clockrace/runtime/model/description.hpp>

namespace clockrace {

// From the column that is named after the set, or else the first.
std::vector<std::string> set_labels(Table table, const std::string& set);

// Its columns go by their order, so a header that names them in another order is refused.
Table relation_table(Table table, const SetDescription& relation, const std::vector<SetDescription>& sets);

Table event_table(Table table, const std::vector<SetDescription>& sets);
Table series_table(Table table, const std::string& series);
Table sweep_table(Table table, const std::vector<ParameterDescription>& parameters);

// Refuses a table whose first row, which was taken for the header, starts with a member as the next row does.
void require_header(const Table& table, const std::vector<SetDescription>& sets);

}  // namespace clockrace
