#include <clockrace/io/model/model_tables.hpp>

#include <clockrace/runtime/model/table_margins.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

// A table that cannot spare a column has its members or times in the unnamed one.
void drop_row_numbers(Table& table, std::size_t needed_columns) {
  if (table.columns() > needed_columns && has_row_numbers(table)) table = without_first_column(table);
}

void drop_total(Table& table, std::size_t label_column = 0) {
  if (const auto row = total_row(table, label_column)) table = without_row(table, *row);
}

bool has_label(const SetDescription& set, std::string_view text) {
  return std::any_of(set.labels.begin(), set.labels.end(),
                     [&](const std::string& label) { return same_but_for_case(label, text); });
}

}  // namespace

std::vector<std::string> set_labels(Table table, const std::string& set) {
  drop_total(table, column_named(table, set).value_or(0));
  drop_row_numbers(table, 1);
  const std::size_t column = column_named(table, set).value_or(0);
  std::vector<std::string> labels;
  for (std::size_t row = 0; row < table.rows(); ++row)
    if (labels.emplace_back(table.cell(row, column)).empty())
      throw InputError(table.source(row), fmt::format("this row has no label for the set '{}'", set));
  return labels;
}

Table relation_table(Table table, const std::vector<Text>& sets, const Source& declared_at) {
  if (table.columns() > sets.size() && has_row_numbers(table)) {
    // A total may stand among the row numbers.
    if (const auto row = total_row(table); row && is_total(table.cell(*row, 0))) drop_total(table);
    table = without_first_column(table);
  }
  const std::vector<std::string>& header = table.header();
  for (std::size_t i = 0; i < sets.size(); ++i)
    for (std::size_t j = 0; j < sets.size(); ++j)
      if (sets[i].text != sets[j].text && header[i] == sets[j].text && header[j] == sets[i].text)
        throw InputError({table.file()},
                         fmt::format("the columns '{}' and '{}' are not in the order of the sets of {}:{}; swap them",
                                     header[i], header[j], declared_at.file, declared_at.line));
  return table;
}

Table series_table(Table table, const std::string& series) {
  drop_total(table);
  const bool names_time = column_named(table, "time") || column_named(table, "t");
  if (names_time || column_named(table, series) != 1) drop_row_numbers(table, names_time ? 1 : 2);
  return table;
}

Table sweep_table(Table table) {
  drop_total(table);
  drop_row_numbers(table, 1);
  return table;
}

void check_against_sets(Table& table, const std::vector<SetDescription>& sets) {
  if (table.rows() == 0) return;
  for (const SetDescription& set : sets) {
    const auto has = [&](std::string_view label) {
      return std::count(set.labels.begin(), set.labels.end(), label) > 0;
    };
    if (has(table.header()[0]) && has(table.cell(0, 0)))
      throw InputError({table.file()}, fmt::format("the first row holds data ('{}' is in the set '{}'); add a header "
                                                   "above it that names the columns",
                                                   table.header()[0], set.name.text));
  }
  std::optional<std::size_t> row = total_row(table);
  for (const SetDescription& set : sets)
    if (const auto column = column_named(table, set.name.text); column && !row) row = total_row(table, *column);
  for (std::size_t column = 0; row && column < table.columns(); ++column) {
    const std::string_view cell = table.cell(*row, column);
    const auto is_member = [&](const SetDescription& set) { return has_label(set, cell); };
    if (is_total(cell) && std::any_of(sets.begin(), sets.end(), is_member)) return;
  }
  if (row) table = without_row(table, *row);
}

}  // namespace clockrace
