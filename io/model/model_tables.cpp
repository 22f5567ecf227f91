#include <clockrace/io/model/model_tables.hpp>

#include <clockrace/runtime/model/dates.hpp>
#include <clockrace/runtime/model/table_margins.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace clockrace {
namespace {

Table data_of(Table table, const TableUse& use) { return without_margins(table, use).value_or(std::move(table)); }

// The members are listed when they are first needed, which is seldom.
std::function<bool(std::string_view)> member_of_any(const std::vector<SetDescription>& sets) {
  return [&sets, members = std::set<std::string>()](std::string_view label) mutable {
    if (members.empty())
      for (const SetDescription& set : sets)
        for (const std::string& member : set.labels) members.insert(lower_case(member));
    return members.contains(lower_case(label));
  };
}

bool no_member(std::string_view) { return false; }

std::optional<std::size_t> either_column(const Table& table, std::string_view name, std::string_view other) {
  const std::optional<std::size_t> column = column_named(table, name);
  return column ? column : column_named(table, other);
}

// A relation's header names its columns after its sets, or as the ends of an edge.
std::vector<std::optional<std::size_t>> relation_columns(const Table& table, const std::vector<Text>& sets) {
  const auto from = either_column(table, "from", "source"), to = either_column(table, "to", "target");
  if (sets.size() == 2 && from && to) return {from, to};
  std::vector<std::optional<std::size_t>> columns;
  for (const Text& set : sets) columns.push_back(column_named(table, set.text));
  return columns;
}

void require_order(const Table& table, const SetDescription& relation) {
  const std::vector<Text>& sets = relation.of;
  const std::vector<std::string>& header = table.header();
  const Source& declared_at = relation.name.source;
  for (std::size_t i = 0; i < sets.size(); ++i)
    for (std::size_t j = 0; j < sets.size(); ++j)
      if (sets[i].text != sets[j].text && header[i] == sets[j].text && header[j] == sets[i].text)
        throw InputError({table.file()},
                         fmt::format("the columns '{}' and '{}' are not in the order of the sets of {}:{}; swap them",
                                     header[i], header[j], declared_at.file, declared_at.line));
  const auto columns = relation_columns(table, sets);
  if (!std::ranges::all_of(columns, [](auto column) { return column.has_value(); })) return;
  if (const std::size_t last = *std::ranges::max(columns); last >= sets.size())
    throw InputError({table.file()}, fmt::format("a relation's members come first, but '{}' is column {}; move it, or "
                                                 "remove '{}'",
                                                 header[last], last + 1, header[0]));
}

}  // namespace

std::vector<std::string> set_labels(Table table, const std::string& set) {
  const TableUse use{.keys = {column_named(table, set)}};
  table = data_of(std::move(table), use);
  const std::size_t column = column_named(table, set).value_or(0);
  std::vector<std::string> labels;
  for (std::size_t row = 0; row < table.rows(); ++row)
    if (labels.emplace_back(table.cell(row, column)).empty())
      throw InputError(table.source(row), fmt::format("this row has no label for the set '{}'", set));
  return labels;
}

Table relation_table(Table table, const SetDescription& relation, const std::vector<SetDescription>& sets) {
  const TableUse use{.keys = relation_columns(table, relation.of), .is_member = member_of_any(sets)};
  table = data_of(std::move(table), use);
  require_order(table, relation);
  return table;
}

// Its columns go by name, so none is in the way. In a first column of labels, "All" may be a kind of event.
Table event_table(Table table, const std::vector<SetDescription>& sets) {
  const bool has_labels =
      table.rows() > 0 && !parse_either_mark(table.cell(0, 0)) && !looks_like_date(table.cell(0, 0));
  const TableUse use{.first_value = 0, .is_member = member_of_any(sets), .has_events = true, .needs_sum = has_labels};
  return data_of(std::move(table), use);
}

Table series_table(Table table, const std::string& series) {
  const std::optional<std::size_t> time = either_column(table, "time", "t");
  const TableUse use{.keys = {time ? time : column_named(table, "date")},
                     .needs_values = true,
                     .first_value = column_named(table, series),
                     .is_member = no_member};
  return data_of(std::move(table), use);
}

Table sweep_table(Table table, const std::vector<ParameterDescription>& parameters) {
  TableUse use{.needs_values = true, .is_member = no_member};
  for (const ParameterDescription& parameter : parameters)
    if (const std::optional<std::size_t> column = column_named(table, parameter.name.text))
      use.first_value = std::min(*column, use.first_value.value_or(*column));
  return data_of(std::move(table), use);
}

void require_header(const Table& table, const std::vector<SetDescription>& sets) {
  if (table.rows() == 0) return;
  for (const SetDescription& set : sets) {
    const auto has = [&](std::string_view label) { return std::ranges::count(set.labels, label) > 0; };
    if (has(table.header()[0]) && has(table.cell(0, 0)))
      throw InputError({table.file()}, fmt::format("the first row holds data ('{}' is in the set '{}'); add a header "
                                                   "above it that names the columns",
                                                   table.header()[0], set.name.text));
  }
}

}  // namespace clockrace
