#pragma once

#include <clockrace/runtime/model/table.hpp>

#include <string>
#include <string_view>

namespace clockrace {

// Reads a table with a header, as people and spreadsheets save it (see docs/tables.md). Throws InputError.
Table read_csv(const std::string& file, std::string_view text, std::size_t least_columns = 1);

}  // namespace clockrace
