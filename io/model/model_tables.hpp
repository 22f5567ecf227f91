// A CSV table as each part of a model takes it. The compiler finds the columns of indexed values, since that takes the
// members of their sets.
#pragma once

#include <clockrace/runtime/model/description.hpp>

namespace clockrace {

// From the column that is named after the set, or else the first.
std::vector<std::string> set_labels(Table table, const std::string& set);

// Its columns go by their order, so a header that names the sets in another order is refused.
Table relation_table(Table table, const std::vector<Text>& sets, const Source& declared_at);

Table series_table(Table table, const std::string& series);
Table sweep_table(Table table);

// What only the sets can tell about a table whose rows start with their members. It refuses a first row of labels that
// was taken for the header, and drops a row of totals unless a set has that label.
void check_against_sets(Table& table, const std::vector<SetDescription>& sets);

}  // namespace clockrace
