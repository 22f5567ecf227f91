#include <clockrace/runtime/model/table_margins.hpp>

#include <clockrace/systems/messages/naming.hpp>

namespace clockrace {
namespace {

// pandas and R's readr make up these names when they read such a column, and write them when they save it again.
bool is_unnamed(std::string_view heading) { return heading.empty() || heading == "Unnamed: 0" || heading == "...1"; }

// Such as "3.0", or R's "1e+05".
bool is_whole(std::string_view cell) {
  const std::optional<double> number = parse_either_mark(cell);
  return number && *number >= 0 && *number == std::floor(*number);
}

Table part_of(const Table& table, std::size_t first_column, std::optional<std::size_t> omitted_row) {
  const auto headings = table.header().begin() + static_cast<std::ptrdiff_t>(first_column);
  Table part(table.file(), {headings, table.header().end()}, table.has_decimal_comma());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (row == omitted_row) continue;
    part.start_row(table.line(row));
    for (std::size_t column = first_column; column < table.columns(); ++column) part.add_cell(table.cell(row, column));
  }
  return part;
}

}  // namespace

bool has_row_numbers(const Table& table) {
  if (table.columns() < 2 || !is_unnamed(table.header()[0])) return false;
  const std::optional<std::size_t> total = total_row(table);
  for (std::size_t row = 0; row < table.rows(); ++row)
    if (row != total && table.natural(row, 0) == Table::not_natural && !is_whole(table.cell(row, 0))) return false;
  return true;
}

bool is_total(std::string_view label) {
  if (label.ends_with(':')) label.remove_suffix(1);
  const auto matches = [&](const char* word) { return same_but_for_case(label, word); };
  return matches("total") || matches("totals") || matches("grand total") || matches("sum");
}

std::optional<std::size_t> total_row(const Table& table, std::size_t label_column) {
  if (table.rows() < 2) return std::nullopt;
  for (const std::size_t row : {table.rows() - 1, std::size_t{0}}) {
    std::size_t first = 0;
    while (first + 1 < table.columns() && table.cell(row, first).empty()) ++first;
    const bool after_row_number = table.columns() > 1 && is_unnamed(table.header()[0]) && is_total(table.cell(row, 1));
    if (after_row_number || is_total(table.cell(row, first)) || is_total(table.cell(row, label_column))) return row;
  }
  return std::nullopt;
}

Table without_first_column(const Table& table) { return part_of(table, 1, std::nullopt); }
Table without_row(const Table& table, std::size_t row) { return part_of(table, 0, row); }

}  // namespace clockrace
