#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace clockrace {

enum class RowFormat {
  table,         // aligned, with numbers of six digits
  csv,           // text that a spreadsheet would run as a formula gets a leading apostrophe
  verbatim_csv,  // it does not
  json,          // an array of objects
};

// Writes rows as they come, in bounded memory. NaN is an empty cell. Throws RunError if the output fails.
class RowWriter {
 public:
  // A name that is used twice gains a "_" wherever it is not among the command's `own` columns.
  struct Heading {
    std::string name;
    bool own = true;
  };

  RowWriter(std::FILE* out, RowFormat format, const std::vector<Heading>& headings);

  // A row ends with its last cell.
  void text(std::string_view text);
  void number(double value);
  void blank();

  void finish();

 private:
  void cell(std::string_view text, bool is_text);
  void flush_table();
  void flush();

  std::FILE* out_;
  RowFormat format_;
  std::vector<std::string> names_;
  std::size_t column_ = 0, rows_ = 0;
  std::string buffer_;
  std::vector<std::string> held_;  // a table's cells, until their columns' widths are known
  std::vector<bool> is_text_;
};

}  // namespace clockrace
