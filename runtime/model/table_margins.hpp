// What programs and people add to a table, and is no data: columns of row numbers, and totals. docs/tables.md has the
// rules.
#pragma once

#include <clockrace/runtime/model/table.hpp>

#include <functional>

namespace clockrace {

// What a model takes from a table.
struct TableUse {
  // One for each column of labels or times, with its position if the header names it.
  std::vector<std::optional<std::size_t>> keys;
  bool needs_values = false;
  std::optional<std::size_t> first_value;  // if the header shows where the values begin
  bool is_matrix = false;                  // then members head the values' columns
  // Absent for the table that lists a set's members, where only the numbers can tell a total from a member.
  std::function<bool(std::string_view)> is_member;
  bool has_events = false;
  bool needs_sum = false;  // the events' first column holds labels, which may be in no set
};

// pandas and R make up these headings when they read a column that has none, and write them when they save it again.
bool is_unnamed(std::string_view heading);

// The table without its row numbers and totals, or nothing if it has none. Throws InputError where that is unclear.
std::optional<Table> without_margins(const Table& table, const TableUse& use);

}  // namespace clockrace
