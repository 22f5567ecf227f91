#include <clockrace/runtime/model/table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace clockrace {

Table::Table(std::string file, std::vector<std::string> header, bool decimal_comma)
    : file_(std::move(file)), header_(std::move(header)), decimal_comma_(decimal_comma) {}

double Table::number(std::size_t row, std::size_t column) const {
  std::string text(cell(row, column));
  if (decimal_comma_) std::replace(text.begin(), text.end(), ',', '.');
  double value = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc() || end != text.data() + text.size() || !std::isfinite(value))
    throw InputError(source(row),
                     fmt::format("'{}' in column '{}' is not a number", cell(row, column), header_[column]));
  return value;
}

}  // namespace clockrace
