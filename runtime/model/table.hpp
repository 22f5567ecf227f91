#pragma once

#include <clockrace/components/error.hpp>
#include <clockrace/runtime/model/numerals.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clockrace {

// A rectangular table of text cells under a header, packed into one string so that millions of rows stay small.
// What a column means is decided when the model is compiled.
class Table {
 public:
  // With `decimal_comma`, "0,5" is a number.
  Table(std::string file, std::vector<std::string> header, bool decimal_comma = false);

  // Makes room for so many rows, with so many characters in all their cells.
  void reserve(std::size_t rows, std::size_t characters);
  // Cells are added row by row: start_row, then add_cell once for each column.
  void start_row(std::uint32_t line) { lines_.push_back(line); }
  void add_cell(std::string_view text) {
    text_ += text;
    bounds_.push_back(static_cast<std::uint32_t>(text_.size()));
    naturals_.push_back(parse_number<std::uint32_t>(text).value_or(not_natural));
  }

  const std::string& file() const { return file_; }
  const std::vector<std::string>& header() const { return header_; }
  std::size_t rows() const { return lines_.size(); }
  std::size_t columns() const { return header_.size(); }
  bool has_decimal_comma() const { return decimal_comma_; }
  std::uint32_t line(std::size_t row) const { return lines_[row]; }
  Source source(std::size_t row) const { return {file_, lines_[row]}; }

  std::string_view cell(std::size_t row, std::size_t column) const {
    const std::size_t i = row * columns() + column;
    return {text_.data() + bounds_[i], bounds_[i + 1] - bounds_[i]};
  }

  // The cell's value if it is plain digits, as most cells of a large table are. These are read once, however often the
  // model is compiled.
  static constexpr std::uint32_t not_natural = UINT32_MAX;
  std::uint32_t natural(std::size_t row, std::size_t column) const { return naturals_[row * columns() + column]; }

  std::optional<double> find_number(std::size_t row, std::size_t column) const;
  // Throws InputError, with the line, unless the cell is a finite number.
  double number(std::size_t row, std::size_t column) const;

 private:
  std::string file_;
  std::vector<std::string> header_;
  bool decimal_comma_;
  std::string text_;
  std::vector<std::uint32_t> bounds_{0};
  std::vector<std::uint32_t> naturals_, lines_;
};

// The column with this heading, or else the first that differs from it only in letter case.
std::optional<std::size_t> column_named(const Table& table, std::string_view name);

// "Arrival time", "arrival.time" and "Arrival (time)" are written arrival_time.
std::string heading_as_name(std::string_view heading);

}  // namespace clockrace
