#include <clockrace/runtime/compiler/tables.hpp>

#include <clockrace/runtime/compiler/binder.hpp>
#include <clockrace/runtime/compiler/sets.hpp>
#include <clockrace/runtime/model/table_margins.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace clockrace {
namespace {

// The column of each index, then that of the value. The header decides if it names every index or its set.
std::vector<std::size_t> long_columns(const Compilation& c, const Table& table, const Symbol& symbol,
                                      const Domain& domain) {
  std::vector<std::size_t> columns;
  for (const Index& index : domain.indices) {
    const auto column = index_column(c, table, symbol.axes, index);
    if (column && !std::count(columns.begin(), columns.end(), *column)) columns.push_back(*column);
  }
  if (columns.size() != symbol.axes.size()) {
    columns.resize(symbol.axes.size());
    std::iota(columns.begin(), columns.end(), 0);
  }
  const auto is_index = [&](std::size_t column) { return std::count(columns.begin(), columns.end(), column) > 0; };
  auto value = column_named(table, symbol.name->text);
  for (std::size_t column = 0; table.columns() == columns.size() + 1 && column < table.columns(); ++column)
    if (!is_index(column)) value = column;
  if (!value || is_index(*value) || table.columns() <= columns.size())
    throw InputError({table.file()},
                     fmt::format("'{0}' needs a column for each of its {1} indices and one for the value "
                                 "(named '{0}' if there are more); this table has {2}",
                                 symbol.name->text, columns.size(), table.columns()));
  columns.push_back(*value);
  return columns;
}

// A labelled matrix: the column of its rows' members, and each other column with the member that heads it.
struct MatrixColumns {
  std::size_t labels = 0;
  std::vector<std::pair<std::size_t, std::uint32_t>> members;  // none if the table is long
};

MatrixColumns matrix_columns(const Compilation& c, const Table& table, const Symbol& symbol) {
  if (symbol.axes.size() != 2) return {};
  std::vector<std::optional<std::uint32_t>> heads;
  for (const std::string& heading : table.header()) heads.push_back(find_member(c, symbol.axes[1], heading));
  // The labels come first, unless a later column alone is not headed by a member.
  MatrixColumns matrix;
  if (std::count(heads.begin(), heads.end(), std::nullopt) == 1)
    matrix.labels = static_cast<std::size_t>(std::find(heads.begin(), heads.end(), std::nullopt) - heads.begin());
  const std::string* stranger = nullptr;
  std::set<std::uint32_t> seen;
  for (std::size_t column = 0; column < heads.size(); ++column) {
    if (column == matrix.labels) continue;
    if (!heads[column]) {
      stranger = &table.header()[column];
      continue;
    }
    if (!seen.insert(*heads[column]).second)
      throw InputError({table.file()}, fmt::format("two columns are headed '{}'", table.header()[column]));
    matrix.members.emplace_back(column, *heads[column]);
  }
  if (stranger && seen.size() > 1) {
    const Axis& axis = c.axis(symbol.axes[1]);
    throw InputError({table.file()}, fmt::format("the column '{}' is not in the set {}{}", *stranger,
                                                 describe_set(axis), suggestion(*stranger, axis.labels)));
  }
  return stranger ? MatrixColumns() : matrix;
}

// pandas heads columns that have no names 0, 1, ..., and R V1, V2, ..., in a matrix and in a long table alike.
void refuse_numbered_columns(const Compilation& c, const Table& table, const Symbol& symbol) {
  const std::vector<std::string>& header = table.header();
  const std::size_t first = header[0].empty(), count = header.size() - first;
  if (symbol.axes.size() != 2 || count < 2) return;
  const bool by_pandas = header[first] == "0" && header[first + 1] == "1";
  const bool by_r = header[first] == "V1" && header[first + 1] == "V2";
  if (!by_pandas && !by_r) return;
  const Axis& columns = c.axis(symbol.axes[1]);
  const bool fills_matrix = count == columns.size && table.rows() == c.axis(symbol.axes[0]).size;
  const bool may_be_long = count == 3;
  const bool are_members = find_member(c, symbol.axes[1], header[first]).has_value();
  if (are_members && (fills_matrix || !may_be_long)) return;
  if (!are_members && may_be_long && columns.size != 3) return;
  throw InputError({table.file()},
                   fmt::format("the columns are numbered from {}, which leaves open what they hold; head "
                               "them with the members of {}, or with the indices and the value",
                               header[first], describe_set(columns)));
}

TableUse use_of(const Compilation& c, const Table& table, const Symbol& symbol, const Domain& domain) {
  TableUse use{.needs_values = true, .first_value = column_named(table, symbol.name->text)};
  use.is_member = [&](std::string_view label) {
    return std::ranges::any_of(symbol.axes,
                               [&](std::uint32_t axis) { return find_member(c, axis, label).has_value(); });
  };
  for (const Index& index : domain.indices) use.keys.push_back(index_column(c, table, symbol.axes, index));
  for (std::size_t column = 0; symbol.axes.size() == 2 && column < table.columns(); ++column)
    if (find_member(c, symbol.axes[1], table.header()[column]))
      return {{use.keys[0]}, true, column, true, use.is_member};
  return use;
}

void read_knots(Compilation& c, const SeriesDescription& given, const Scope& scope, Series& series, List& values) {
  if (given.table) {
    const Table& table = *given.table;
    const auto time = column_named(table, "time")
                          .value_or(column_named(table, "t").value_or(column_named(table, "date").value_or(0)));
    const auto value = table.columns() == 2 ? 1 - time : column_named(table, given.name.text);
    if (!value)
      scope.fail(fmt::format("its file needs two columns, or one named '{}' after the times", given.name.text));
    for (std::size_t row = 0; row < table.rows(); ++row) {
      series.times.push_back(c.calendar.number(table, row, time));
      values.entries.push_back({c.calendar.number(table, row, *value)});
      if (row > 0 && series.times[row] <= series.times[row - 1])
        throw InputError(table.source(row), "the times must rise");
    }
    return;
  }
  if (!given.times || !given.values) scope.fail("it needs `times` and `values`, or a `file`");
  for (const Term& time : bind_list(c, scope.with(given.times, "times", 0), parse_expression(given.times)).entries) {
    if (!std::isfinite(time.constant) || (!series.times.empty() && time.constant <= series.times.back()))
      scope.fail("its times must be finite and rise");
    series.times.push_back(time.constant);
  }
  values = bind_list(c, scope.with(given.values, "values", uses::parameters), parse_expression(given.values));
}

// The series that is 0 at all but these knots, which share a factor. It needs only them, their neighbours and the ends.
Series part_of(const Series& shape, const List& values, const std::vector<std::size_t>& knots) {
  const std::size_t last = shape.times.size() - 1;
  std::set<std::size_t> kept{0, last};
  for (const std::size_t k : knots) kept.insert({std::max<std::size_t>(k, 1) - 1, k, std::min(k + 1, last)});
  Series part{.linear = shape.linear, .period = shape.period, .name = shape.name};
  for (const std::size_t k : kept) {
    const Term& value = values.entries[k];
    part.times.push_back(shape.times[k]);
    part.values.push_back(value.node != values.entries[knots[0]].node ? 0 : value.known() ? value.constant : 1);
  }
  return part;
}

}  // namespace

std::optional<std::size_t> index_column(const Compilation& c, const Table& table, std::span<const std::uint32_t> axes,
                                        const Index& index) {
  const auto column = column_named(table, c.axis(index.axis).name);
  return column && std::ranges::count(axes, index.axis) == 1 ? column : column_named(table, index.name);
}

Term read_table(const Compilation& c, const Table& given, const Symbol& symbol, const Domain& domain) {
  refuse_numbered_columns(c, given, symbol);
  const std::optional<Table> data = without_margins(given, use_of(c, given, symbol, domain));
  const Table& table = data ? *data : given;
  const MatrixColumns matrix = matrix_columns(c, table, symbol);
  const std::vector<std::size_t> columns =
      matrix.members.empty() ? long_columns(c, table, symbol, domain) : std::vector<std::size_t>{matrix.labels, 0};
  std::vector<double> values(domain.rows);
  std::vector<std::uint32_t> filled_by(domain.rows, none);
  for (std::uint32_t row = 0; row < table.rows(); ++row) {
    std::size_t element = 0;
    for (std::size_t a = 0; a + 1 < columns.size(); ++a)
      element = element * c.axis(symbol.axes[a]).size + member_in_cell(c, symbol.axes[a], table, row, columns[a]);
    if (filled_by[element] != none)
      throw InputError(table.source(row),
                       fmt::format("this row repeats the members of line {}", table.source(filled_by[element]).line));
    filled_by[element] = row;
    if (matrix.members.empty()) values[element] = c.calendar.number(table, row, columns.back());
    for (const auto& [column, member] : matrix.members)
      values[element * c.axis(symbol.axes[1]).size + member] = c.calendar.number(table, row, column);
  }
  return column_term(std::move(values));
}

void define_series(Compilation& c, Symbol& symbol, const Scope& scope) {
  const SeriesDescription& given = c.description.series[symbol.declaration];
  Series shape{.name = given.name.text};
  List values;
  read_knots(c, given, scope, shape, values);
  if (shape.times.empty() || shape.times.size() != values.entries.size())
    scope.fail(fmt::format("it has {} times and {} values", shape.times.size(), values.entries.size()));
  shape.linear = same_but_for_case(given.interpolate.text, "linear");
  if (given.interpolate && !shape.linear && !same_but_for_case(given.interpolate.text, "step"))
    scope.fail(fmt::format("`interpolate` is \"step\" or \"linear\", not \"{}\"", given.interpolate.text));
  if (given.period) {
    shape.period = bind_key(c, scope, given.period, "period", 0).constant;
    if (!(shape.period > 0 && shape.period < infinity && shape.period >= shape.times.back() - shape.times.front()))
      scope.fail("`period` must be positive, and at least the span of the times");
  }
  // A series is linear in its values, so one that depends on a parameter is a factor on a series of 0s and 1s.
  std::map<NodeId, std::vector<std::size_t>> knots_of;
  for (std::size_t k = 0; k < values.entries.size(); ++k) {
    const Term& value = values.entries[k];
    if (value.known() && !std::isfinite(value.constant)) scope.fail("its values must be finite");
    knots_of[value.node].push_back(k);
  }
  for (std::size_t k = 0; k < values.entries.size(); ++k) {
    const Term& value = values.entries[k];
    if (knots_of[value.node].front() != k) continue;
    const auto part = std::make_shared<const Series>(part_of(shape, values, knots_of[value.node]));
    c.net.owned.push_back(part);
    symbol.series.emplace_back(part.get(), value.known() ? Term{1} : value);
  }
}

}  // namespace clockrace
