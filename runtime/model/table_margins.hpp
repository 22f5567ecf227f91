// What programs and people add at the edges of a table, and is no data: a column of row numbers, and a row of totals.
#pragma once

#include <clockrace/runtime/model/table.hpp>

namespace clockrace {

// Whether the first column has no name and holds whole numbers, as pandas and R save a data frame. It may still be
// needed as data: the rows of a labelled matrix look the same.
bool has_row_numbers(const Table& table);

// "Total", "Totals", "Grand total" or "Sum", in any letter case.
bool is_total(std::string_view label);

// The last or first row, if a total heads it in the given column, or in the row's first cell.
std::optional<std::size_t> total_row(const Table& table, std::size_t label_column = 0);

Table without_first_column(const Table& table);
Table without_row(const Table& table, std::size_t row);

}  // namespace clockrace
