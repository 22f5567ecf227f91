#pragma once

#include <clockrace/runtime/model/table.hpp>

#include <string>
#include <string_view>

namespace clockrace {

// Reads a table with a header, as people and spreadsheets save it (see docs/tables.md). Throws InputError.
Table read_csv(const std::string& file, std::string_view text, std::size_t least_columns = 1);

// The same for a table that may have any number of columns. Spaces part them if they part the header and the rows.
Table read_columns(const std::string& file, std::string_view text);

}  // namespace clockrace
