#include <clockrace/runtime/model/table.hpp>

#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace clockrace {

Table::Table(std::string file, std::vector<std::string> header, bool decimal_comma)
    : file_(std::move(file)), header_(std::move(header)), decimal_comma_(decimal_comma) {}

void Table::reserve(std::size_t rows, std::size_t characters) {
  const std::size_t cells = std::min(rows * columns(), characters);
  text_.reserve(characters);
  bounds_.reserve(cells + 1);
  naturals_.reserve(cells);
  lines_.reserve(rows);
}

std::optional<std::size_t> column_named(const Table& table, std::string_view name) {
  const auto& header = table.header();
  auto found = std::find(header.begin(), header.end(), name);
  if (found == header.end())
    found =
        std::find_if(header.begin(), header.end(), [&](const std::string& x) { return same_but_for_case(x, name); });
  return found == header.end() ? std::nullopt : std::optional<std::size_t>(found - header.begin());
}

std::string heading_as_name(std::string_view heading) {
  std::string name;
  bool after_gap = false;
  for (const unsigned char letter : heading) {
    const bool is_foreign = !std::isalnum(letter) && letter != '_';
    if (!is_foreign && after_gap && !name.empty()) name += '_';
    if (!is_foreign) name += static_cast<char>(letter);
    after_gap = is_foreign;
  }
  return name;
}

std::optional<double> Table::find_number(std::size_t row, std::size_t column) const {
  if (natural(row, column) != not_natural) return natural(row, column);
  const std::optional<double> value = parse_number(cell(row, column));
  return !value && decimal_comma_ ? parse_either_mark(cell(row, column)) : value;
}

double Table::number(std::size_t row, std::size_t column) const {
  if (const std::optional<double> value = find_number(row, column)) return *value;
  throw InputError(source(row), fmt::format("'{}' in column '{}' is not a number", cell(row, column), header_[column]));
}

}  // namespace clockrace
