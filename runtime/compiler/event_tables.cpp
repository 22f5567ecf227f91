#include <clockrace/runtime/compiler/event_tables.hpp>

#include <clockrace/runtime/compiler/binder.hpp>
#include <clockrace/runtime/compiler/label_warnings.hpp>
#include <clockrace/runtime/compiler/sets.hpp>
#include <clockrace/systems/messages/naming.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

// A column, for the rows of a scope.
struct Cells {
  const Table& table;
  std::uint32_t axis;  // of the table's rows
  std::size_t column;
  const std::vector<std::uint32_t>& rows;  // the table's row for each of the scope's

  std::string_view operator[](std::size_t row) const { return table.cell(rows[row], column); }
};

std::size_t find_column(const Scope& scope, const Table& table, const std::string& name) {
  std::vector<std::string> names;
  for (const std::string& heading : table.header()) names.push_back(heading_as_name(heading));
  if (std::ranges::count(table.header(), name) == 1) return *column_named(table, name);
  const bool exact = std::ranges::count(names, name) > 0;
  const auto matches = [&](const std::string& x) { return exact ? x == name : same_but_for_case(x, name); };
  const auto found = std::ranges::count_if(names, matches);
  if (found == 1) return static_cast<std::size_t>(std::ranges::find_if(names, matches) - names.begin());
  if (found > 1) scope.fail(fmt::format("{} has {} columns named '{}'", table.file(), found, name));
  std::erase(names, "");
  scope.fail(fmt::format("{} has no column '{}'{}", table.file(), name, choices(name, names)));
}

Cells cells_of(const Compilation& c, const Scope& scope, const Syntax& column) {
  const Index& index = *scope.domain->find(column.children[0].name);
  const Table& table = *table_of_axis(c, index.axis);
  return {table, index.axis, find_column(scope, table, column.name), *index.members};
}

// read(row of the table) for each of the scope's active rows, and 0 for the others.
template <class Value, class Read>
std::vector<Value> read_active(const Scope& scope, const Cells& cells, const Read& read) {
  std::vector<Value> values(cells.rows.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    poll_interrupt(row);
    if (scope.active[row] != 0) values[row] = read(cells.rows[row]);
  }
  return values;
}

// Whether some set has both labels, as one of genotypes has AA and aa.
bool are_told_apart(const Compilation& c, std::string_view a, std::string_view b) {
  return std::ranges::any_of(*c.labels,
                             [&](const LabelPositions& set) { return set.exact.contains(a) && set.exact.contains(b); });
}

bool cell_is(const Compilation& c, const Cells& cells, std::size_t row, std::string_view label) {
  const std::string_view cell = cells[row];
  if (cell == label) return true;
  if (!same_but_for_case(cell, label) || are_told_apart(c, cell, label)) return false;
  throw InputError(cells.table.source(cells.rows[row]),
                   fmt::format("'{}' in column '{}' is compared with '{}', which differs only in letter case; spell "
                               "them alike, or list both in a set if they are two labels",
                               cell, cells.table.header()[cells.column], label));
}

template <class Holds>
Term condition_of(const Cells& cells, const Holds& holds) {
  std::vector<double> values(cells.rows.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    poll_interrupt(row);
    values[row] = holds(row);
  }
  return column_term(std::move(values));
}

Term cells_agree(const Compilation& c, const Cells& left, const Cells& right) {
  return condition_of(left, [&](std::size_t row) {
    const std::optional<double> a = parse_either_mark(left[row]), b = parse_either_mark(right[row]);
    return a && b ? *a == *b : cell_is(c, left, row, right[row]);
  });
}

Term column_equals(Compilation& c, const Scope& scope, const Syntax& column, const Syntax& other) {
  const Cells cells = cells_of(c, scope, column);
  if (is_column(c, scope, other)) return cells_agree(c, cells, cells_of(c, scope, other));
  if (other.kind == Syntax::Kind::label) {
    note_compared_label(c, scope, {cells.axis, cells.column}, other.name);
    return condition_of(cells, [&](std::size_t row) { return cell_is(c, cells, row, other.name); });
  }
  const Term value = bind(c, scope, other);
  if (value.axis == none) return c.apply(Op::equal, bind_column(c, scope, column, none), value);
  note_compared_set(c, {cells.axis, cells.column}, value.axis);
  const std::vector<std::optional<double>> keys = column_keys(c, scope, column, value.axis);
  return condition_of(cells, [&](std::size_t row) { return keys[row] == value[row]; });
}

}  // namespace

const Table* table_of_axis(const Compilation& c, std::uint32_t axis) {
  return axis == none ? nullptr : c.description.sets[c.symbols.at(c.axis(axis).name).declaration].table.get();
}

bool is_column(const Compilation& c, const Scope& scope, const Syntax& syntax) {
  if (syntax.kind != Syntax::Kind::member || !syntax.children[0].children.empty()) return false;
  const Index* index = scope.domain->find(syntax.children[0].name);
  return index && table_of_axis(c, index->axis);
}

PositionColumn bind_column_index(Compilation& c, const Scope& scope, const Syntax& column, std::uint32_t axis) {
  const Cells cells = cells_of(c, scope, column);
  return column_positions(read_active<std::uint32_t>(
      scope, cells, [&](std::uint32_t row) { return member_in_cell(c, axis, cells.table, row, cells.column); }));
}

Term bind_column(Compilation& c, const Scope& scope, const Syntax& column, std::uint32_t axis) {
  const Cells cells = cells_of(c, scope, column);
  Term term = column_term(read_active<double>(scope, cells, [&](std::uint32_t row) {
    if (axis == none) return c.calendar.number(cells.table, row, cells.column);
    return static_cast<double>(c.axis(axis).first + member_in_cell(c, axis, cells.table, row, cells.column));
  }));
  if (axis != none && !c.axis(axis).labels.empty()) term.axis = axis;
  return term;
}

std::vector<std::optional<double>> column_keys(const Compilation& c, const Scope& scope, const Syntax& column,
                                               std::uint32_t axis) {
  const Cells cells = cells_of(c, scope, column);
  std::vector<std::optional<double>> keys(cells.rows.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    poll_interrupt(row);
    if (axis == none) {
      keys[row] = parse_either_mark(cells[row]);
    } else {
      keys[row] = find_member(c, axis, cells[row]);
    }
  }
  return keys;
}

Term compare_column(Compilation& c, const Scope& scope, const Syntax& comparison) {
  const Syntax &left = comparison.children[0], &right = comparison.children[1];
  const Term same =
      is_column(c, scope, left) ? column_equals(c, scope, left, right) : column_equals(c, scope, right, left);
  return comparison.op == Op::equal ? same : c.apply(Op::equal, same, {0});
}

}  // namespace clockrace
