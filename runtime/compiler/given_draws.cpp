#include <clockrace/runtime/compiler/given_draws.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/compiler/sets.hpp>
#include <clockrace/runtime/compiler/sweep.hpp>
#include <clockrace/runtime/model/setting.hpp>
#include <clockrace/runtime/model/table_margins.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string.hpp>

#include <set>

namespace clockrace {
namespace {

struct DrawColumn {
  std::size_t position = 0;
  std::vector<std::string> subscripts;
};

using ColumnsByName = std::map<std::string, std::vector<DrawColumn>>;

// Of "[young, 2]", or of ".young.2" or ".young..2." as Stan and R write them.
std::vector<std::string> subscripts_in(const std::string& text) {
  std::vector<std::string> subscripts;
  boost::split(subscripts, text, boost::is_any_of(text.starts_with('[') ? "[]," : "."));
  for (std::string& subscript : subscripts) boost::trim_if(subscript, boost::is_any_of(" '\""));
  std::erase(subscripts, "");
  return subscripts;
}

// Those that name no parameter are under "".
ColumnsByName columns_by_name(const Compilation& c) {
  const std::vector<std::string>& header = c.description.draws->header();
  ColumnsByName columns;
  for (std::size_t k = 0; k < header.size(); ++k) {
    const std::string& heading = header[k];
    if (is_unnamed(heading)) continue;
    // The R package posterior keeps .chain and .draw for itself.
    const auto whole = heading.starts_with('.') ? std::nullopt : parameter_headed(c, heading_as_name(heading));
    const std::size_t end = heading.find_first_of("[.");
    const auto indexed = whole || end == heading.npos ? std::nullopt : parameter_headed(c, heading.substr(0, end));
    columns[whole.value_or(indexed.value_or(""))].push_back(
        {k, indexed ? subscripts_in(heading.substr(end)) : std::vector<std::string>()});
  }
  return columns;
}

// Of each column in one index. They are all members, or else all positions from 1, or else all from 0.
std::vector<std::uint32_t> positions_in(const Compilation& c, std::uint32_t axis, std::size_t index,
                                        const std::vector<DrawColumn>& columns) {
  const auto size = static_cast<std::int64_t>(c.axis(axis).size);
  for (const std::optional<std::int64_t> origin : {std::optional<std::int64_t>(), {1}, {0}}) {
    std::vector<std::uint32_t> positions;
    for (const DrawColumn& column : columns) {
      const std::string& text = column.subscripts[index];
      const std::int64_t position =
          origin ? parse_number<std::int64_t>(text).value_or(-1) - *origin : find_member(c, axis, text).value_or(none);
      if (position >= 0 && position < size) positions.push_back(static_cast<std::uint32_t>(position));
    }
    if (positions.size() == columns.size()) return positions;
  }
  const auto is_stranger = [&](const DrawColumn& column) { return !find_member(c, axis, column.subscripts[index]); };
  const Table& table = *c.description.draws;
  throw InputError({table.file()}, fmt::format("the column '{}' names no member of the set {}",
                                               table.header()[std::ranges::find_if(columns, is_stranger)->position],
                                               describe_set(c.axis(axis))));
}

// For each of the parameter's elements.
std::vector<std::size_t> columns_of_elements(const Compilation& c, const Block& block,
                                             const std::vector<DrawColumn>& columns) {
  const Table& table = *c.description.draws;
  const auto refuse = [&](const std::string& cause) { throw InputError({table.file()}, cause); };
  for (const DrawColumn& column : columns)
    if (column.subscripts.size() != block.axes.size())
      refuse(fmt::format("the column '{}' has {} indices, but the parameter '{}' has {}",
                         table.header()[column.position], column.subscripts.size(), block.name, block.axes.size()));
  std::vector<std::size_t> elements(columns.size());
  for (std::size_t a = 0; a < block.axes.size(); ++a) {
    const std::vector<std::uint32_t> positions = positions_in(c, block.axes[a], a, columns);
    for (std::size_t k = 0; k < columns.size(); ++k)
      elements[k] = elements[k] * c.axis(block.axes[a]).size + positions[k];
  }
  const auto name = [&](std::size_t element) {
    return element_name(c.net.layout, {block.name, block.axes, block.size}, element);
  };
  std::vector<std::size_t> found(block.size, none);
  for (std::size_t k = 0; k < columns.size(); ++k)
    if (std::exchange(found[elements[k]], columns[k].position) != none)
      refuse(fmt::format("two columns hold '{}'", name(elements[k])));
  if (const auto absent = std::ranges::find(found, none); absent != found.end())
    refuse(fmt::format("it has columns for '{}', but none for '{}'", block.name, name(absent - found.begin())));
  return found;
}

// A parameter that the run itself varies, and from which this one is derived. A column would cut that tie.
std::optional<std::string> varied_source(const Compilation& c, const std::string& name) {
  std::set<std::string> seen{name};
  std::vector<Syntax> pending;
  const auto look_into = [&](const Symbol& symbol) {
    if (const Text& value = c.description.parameters[symbol.declaration].value)
      pending.push_back(parse_expression(value));
  };
  look_into(c.symbols.at(name));
  while (!pending.empty()) {
    Syntax syntax = std::move(pending.back());
    pending.pop_back();
    std::ranges::move(syntax.children, std::back_inserter(pending));
    const auto found = syntax.kind == Syntax::Kind::name ? c.symbols.find(syntax.name) : c.symbols.end();
    if (found == c.symbols.end() || found->second.kind != Symbol::Kind::parameter || !seen.insert(syntax.name).second)
      continue;
    const Symbol& source = found->second;
    if (source.roles & (uses::swept | uses::assigned | uses::tuned) ||
        was_set(c.description.parameters[source.declaration]))
      return syntax.name;
    look_into(source);
  }
  return std::nullopt;
}

// Empty if the parameter takes its columns.
std::string cause_of_disuse(const Compilation& c, const std::string& name) {
  const Symbol& symbol = c.symbols.at(name);
  if (was_set(c.description.parameters[symbol.declaration])) return "their parameter has been set";
  if (symbol.roles & uses::swept) return "their parameter is swept";
  const std::optional<std::string> source = varied_source(c, name);
  return source ? fmt::format("their parameter follows '{}', which is set or varied", *source) : "";
}

void note_unused(Compilation& c, const std::vector<DrawColumn>& columns, std::string_view cause) {
  constexpr std::size_t most_listed = 12;
  const Table& table = *c.description.draws;
  std::vector<std::string> names;
  for (const DrawColumn& column : columns) names.push_back(table.header()[column.position]);
  if (names.size() > most_listed) {
    names.resize(most_listed);
    names.push_back(fmt::format("and {} more", columns.size() - most_listed));
  }
  c.warnings.push_back(
      fmt::format("{}: these columns are not used, as {}: {}", table.file(), cause, fmt::join(names, ", ")));
}

}  // namespace

void declare_given_draws(Compilation& c) {
  if (!c.description.draws) return;
  const Table& table = *c.description.draws;
  if (table.rows() == 0) throw InputError({table.file()}, "it has no rows of draws");
  const ColumnsByName columns = columns_by_name(c);
  if (columns.size() == columns.count(""))
    throw InputError({table.file()}, "none of its columns is named after a parameter of the model");
  for (const auto& [name, own] : columns) {
    if (name.empty()) {
      note_unused(c, own, "they name no parameter");
      continue;
    }
    Symbol& symbol = c.symbols.at(name);
    if (symbol.roles & uses::tuned)
      throw InputError({table.file()}, fmt::format("'{}' has a score or a proposal, and so cannot be drawn", name));
    const std::string cause = cause_of_disuse(c, name);
    symbol.is_given = cause.empty();
    if (symbol.is_given) symbol.roles |= uses::drawn;
    if (!symbol.is_given) note_unused(c, own, cause);
  }
}

void lower_given_draws(Compilation& c) {
  if (!c.description.draws) return;
  const Table& table = *c.description.draws;
  GivenDraws& draws = c.net.given_draws;
  std::vector<std::size_t> columns;  // beside the slots
  for (const auto& [name, own] : columns_by_name(c)) {
    if (name.empty() || !c.symbols.at(name).is_given) continue;
    const Block& block = c.net.blocks[c.symbols.at(name).block];
    std::ranges::copy(columns_of_elements(c, block, own), std::back_inserter(columns));
    for (std::uint32_t k = 0; k < block.size; ++k) draws.slots.push_back(block.first + k);
  }
  for (std::size_t row = 0; row < table.rows(); ++row) {
    poll_interrupt(row);
    for (const std::size_t column : columns) draws.values.push_back(c.calendar.number(table, row, column));
  }
  for (std::size_t k = 0; k < columns.size(); ++k) c.net.initial[draws.slots[k]] = draws.values[k];
}

}  // namespace clockrace
