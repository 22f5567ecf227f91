#include <clockrace/io/model/csv.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/io/model/text.hpp>
#include <clockrace/runtime/model/dates.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <optional>
#include <span>

namespace clockrace {
namespace {

constexpr char no_separator = '\n';
constexpr std::size_t sampled_rows = 64;

// Splits text into rows of trimmed cells, by RFC 4180 with any separator and any line end.
// (Boost's tokenizer drops doubled quotes, and allocates for each cell.)
class RowReader {
 public:
  RowReader(const std::string& file, std::string_view text, char separator)
      : file_(file), at_(text.data()), end_(text.data() + text.size()), separator_(separator) {
    for (const char c : {separator, '\n', '\r'}) ends_cell_[static_cast<unsigned char>(c)] = true;
  }

  // Moves to the next row that holds something and is not a "# comment". The cells last until the next call.
  bool next() {
    follows_gap_ = false;
    while (at_ != end_) {
      if (end_ - at_ > 1 && at_[0] == '#' && std::string_view(" #\r\n").find(at_[1]) != std::string_view::npos) {
        while (at_ != end_ && *at_ != '\n' && *at_ != '\r') ++at_;
        end_line();
        continue;
      }
      read_row();
      if (filled_ > 0) return true;
      follows_gap_ = true;
    }
    return false;
  }

  const std::vector<std::string_view>& cells() const { return cells_; }
  std::size_t filled() const { return filled_; }  // the cells up to the last that is not empty
  bool follows_gap() const { return follows_gap_; }
  bool starts_quoted() const { return starts_quoted_; }
  std::uint32_t line() const { return row_line_; }

 private:
  bool ends_cell() const { return at_ == end_ || ends_cell_[static_cast<unsigned char>(*at_)]; }

  void skip_spaces() {
    while (at_ != end_ && (*at_ == ' ' || (*at_ == '\t' && separator_ != '\t'))) ++at_;
  }

  void end_line() {
    if (at_ != end_ && *at_ == '\r') ++at_;
    if (at_ != end_ && *at_ == '\n') ++at_;
    ++line_;
  }

  void read_row() {
    cells_.clear();
    if (!unquoted_.empty()) unquoted_.clear();
    filled_ = 0;
    row_line_ = line_;
    for (;; ++at_) {
      skip_spaces();
      if (cells_.empty()) starts_quoted_ = at_ != end_ && *at_ == '"';
      cells_.push_back(trim(at_ != end_ && *at_ == '"' ? quoted_cell() : plain_cell()));
      if (!cells_.back().empty()) filled_ = cells_.size();
      if (at_ == end_ || *at_ == '\n' || *at_ == '\r') break;
    }
    end_line();
  }

  std::string_view plain_cell() {
    const char* first = at_;
    while (!ends_cell()) ++at_;
    return {first, static_cast<std::size_t>(at_ - first)};
  }

  std::string_view quoted_cell() {
    std::string& cell = unquoted_.emplace_back();
    for (++at_;; ++at_) {
      if (at_ == end_) throw InputError({file_, row_line_}, "a quote is never closed");
      if (*at_ == '"' && (++at_ == end_ || *at_ != '"')) break;
      line_ += *at_ == '\n';
      cell += *at_;
    }
    cell += plain_cell();
    return cell;
  }

  const std::string& file_;
  const char* at_;
  const char* end_;
  char separator_;
  std::array<bool, 256> ends_cell_{};
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;
  std::size_t filled_ = 0;
  bool follows_gap_ = false, starts_quoted_ = false;
  std::uint32_t line_ = 1, row_line_ = 1;
};

bool is_number(std::string_view text) { return parse_either_mark(text).has_value(); }

bool is_value(std::string_view text) { return is_number(text) || looks_like_date(text); }

struct SampledRow {
  std::vector<std::string> cells;  // without trailing empty ones
  bool follows_gap = false, starts_quoted = false;
};

// What the first rows show about a file under one separator.
struct Layout {
  char separator = no_separator;
  std::vector<SampledRow> rows;  // from the header on
  std::size_t titles = 0;        // rows above the header
  std::size_t margin = 0;        // empty columns on the left
  bool short_header = false;     // it had no cell above the rows' names, and has been given an empty one
};

// R's write.table puts no cell above the rows' names. That is told from a header which merely lacks a name by the first
// cells: R has quoted them, or they are the labels of a square matrix.
bool lacks_corner(std::span<const SampledRow> rows) {
  const std::vector<std::string>& header = rows[0].cells;
  const std::span<const SampledRow> body = rows.subspan(1);
  if (body.empty() || header[0].empty()) return false;
  bool quoted = rows[0].starts_quoted, square = true;
  for (std::size_t k = 0; k < body.size(); ++k) {
    if (body[k].cells.size() != header.size() + 1) return false;
    quoted &= body[k].starts_quoted;
    square &= k < header.size() && body[k].cells[0] == header[k];
  }
  if (header.size() > 1) return quoted || square;
  // A lone cell may be a title instead.
  return quoted && (is_value(body[0].cells[0]) || is_value(body[0].cells[1]));
}

// A title is a lone cell, or a row of another width that a gap sets apart. Above a single column of numbers, it is a
// row of several words.
std::size_t count_titles(const std::vector<SampledRow>& rows) {
  const auto lone = [](const SampledRow& row) { return row.cells.size() == 1; };
  const bool one_column = std::all_of(rows.begin(), rows.end(), lone);
  const auto is_title = [&](std::size_t i) {
    if (one_column)
      return i + 2 < rows.size() && rows[i].cells[0].find(' ') != std::string::npos &&
             !is_value(rows[i + 1].cells[0]) && is_value(rows.back().cells[0]);
    return lone(rows[i]) || (rows[i + 1].follows_gap && rows[i].cells.size() != rows[i + 1].cells.size() &&
                             !is_value(rows[i + 1].cells.back()));
  };
  std::size_t titles = 0;
  while (titles + 1 < rows.size() && !is_number(rows[titles].cells[0]) && is_title(titles)) ++titles;
  return titles;
}

Layout sample(const std::string& file, std::string_view text, char separator) {
  Layout layout{separator};
  std::vector<SampledRow>& rows = layout.rows;
  for (RowReader reader(file, text, separator); rows.size() < sampled_rows && reader.next();) {
    const auto first = reader.cells().begin();
    rows.push_back(
        {{first, first + static_cast<std::ptrdiff_t>(reader.filled())}, reader.follows_gap(), reader.starts_quoted()});
  }
  if (rows.empty()) throw InputError({file}, "the table is empty; it needs at least a header");
  layout.titles = count_titles(rows);
  // A header of one cell has been counted as a title.
  if (layout.titles > 0 && lacks_corner(std::span(rows).subspan(layout.titles - 1))) --layout.titles;
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(layout.titles));
  layout.short_header = lacks_corner(rows);
  if (layout.short_header) rows[0].cells.emplace(rows[0].cells.begin());
  while (std::all_of(rows.begin(), rows.end(), [&](const SampledRow& row) { return row.cells[layout.margin].empty(); }))
    ++layout.margin;
  return layout;
}

// A matrix may have numbers as its column labels, but then it has several, and its corner is not one.
bool looks_like_data(const std::vector<std::string>& header) {
  if (is_value(header.front())) return true;
  if (!is_number(header.back()) || header.front().empty()) return false;
  return header.size() == 2 || (header.size() == 3 && !is_number(header[1]));
}

// Whether the separator splits the header, and at least half of the rows under it.
bool fits(const Layout& layout) {
  const auto is_split = [](const SampledRow& row) { return row.cells.size() > 1; };
  const auto split_rows = static_cast<std::size_t>(std::count_if(layout.rows.begin() + 1, layout.rows.end(), is_split));
  return is_split(layout.rows[0]) && 2 * split_rows + 1 >= layout.rows.size() &&
         (layout.rows.size() > 1 || layout.titles == 0);
}

// Whether spaces surely part columns: the rows have names, or are all numbers under as many headings.
bool is_spaced_table(const Layout& layout) {
  const auto is_numbers = [&](const SampledRow& row) {
    return row.cells.size() == layout.rows[0].cells.size() && std::all_of(row.cells.begin(), row.cells.end(), is_value);
  };
  return layout.short_header ||
         (layout.rows.size() > 1 && std::all_of(layout.rows.begin() + 1, layout.rows.end(), is_numbers));
}

Layout find_layout(const std::string& file, std::string_view text, std::size_t least_columns) {
  std::exception_ptr first_fault;  // under the wrong separator, quotes need not pair up
  for (const char separator : {';', '\t', ',', '|', ' '}) {
    std::optional<Layout> layout;
    try {
      layout = sample(file, text, separator);
    } catch (const InputError&) {
      if (!first_fault) first_fault = std::current_exception();
      continue;
    }
    // The cells of a single column may hold spaces.
    if (separator == ' ' && least_columns == 1 && !is_spaced_table(*layout)) break;
    // "beta", "0,5", "0,25" is one column, because the other reading has no header.
    if (least_columns == 1 && layout->titles > 0 && is_number(layout->rows[0].cells[0])) continue;
    if (fits(*layout)) return *layout;
  }
  if (first_fault) std::rethrow_exception(first_fault);
  // One column. A spreadsheet may have padded it with separators.
  const char last = trim(text).back();
  return sample(file, text, last == ';' || last == ',' ? last : no_separator);
}

// Watches the numbers of a table for the mark that they use, so that 1,234 and 1.234 are never guessed at.
class DecimalMarks {
 public:
  void see(std::string_view cell, std::uint32_t line) {
    const auto at = std::find_if(cell.begin(), cell.end(), [](char c) { return c == '.' || c == ','; });
    if (at == cell.end()) return;
    Use& use = *at == ',' ? comma_ : point_;
    if (use.surely_decimal || !is_number(cell)) return;
    if (use.line == 0) use = {std::string(cell), line};
    use.surely_decimal = !could_be_thousands(cell, static_cast<std::size_t>(at - cell.begin()));
  }

  void check(const std::string& file, char separator) const {
    if (comma_.line != 0 && point_.line != 0)
      throw InputError({file, comma_.line},
                       fmt::format("'{}' has a comma, but '{}' on line {} has a point; use one decimal mark, and no "
                                   "thousands separators",
                                   comma_.example, point_.example, point_.line));
    const Use& unusual = separator == ';' ? point_ : comma_;
    if (unusual.line != 0 && !unusual.surely_decimal)
      throw InputError({file, unusual.line},
                       fmt::format("'{}' could be a decimal or a number of thousands; add a 0 to a decimal, or remove "
                                   "the thousands separator",
                                   unusual.example));
  }

 private:
  struct Use {
    std::string example;
    std::uint32_t line = 0;
    bool surely_decimal = false;
  };

  static bool could_be_thousands(std::string_view cell, std::size_t mark) {
    const std::size_t sign = cell.starts_with('-');
    const std::string_view whole = cell.substr(sign, mark - sign), fraction = cell.substr(mark + 1);
    return is_digits(whole) && whole.size() <= 3 && whole[0] != '0' && is_digits(fraction) && fraction.size() == 3;
  }

  Use comma_, point_;
};

}  // namespace

Table read_csv(const std::string& file, std::string_view text, std::size_t least_columns) {
  const Layout layout = find_layout(file, text, least_columns);
  RowReader reader(file, text, layout.separator);
  for (std::size_t row = 0; row <= layout.titles; ++row) reader.next();

  const std::vector<std::string>& first_row = layout.rows[0].cells;
  const std::size_t margin = layout.margin, width = first_row.size();
  std::vector<std::string> header(first_row.begin() + static_cast<std::ptrdiff_t>(margin), first_row.end());
  if (looks_like_data(header))
    throw InputError({file, reader.line()}, "this row holds data; add a header above it that names the columns");
  if (header.size() < least_columns)
    throw InputError({file, reader.line()},
                     fmt::format("the table needs at least {} columns, but has {}", least_columns, header.size()));

  // A comma can be in a number only as its decimal mark, once DecimalMarks has passed the table.
  Table table(file, std::move(header), true);
  table.reserve(static_cast<std::size_t>(std::ranges::count(text, '\n')), text.size());
  DecimalMarks marks;
  while (reader.next()) {
    const std::vector<std::string_view>& cells = reader.cells();
    if (cells.size() < width || reader.filled() > width)
      throw InputError({file, reader.line()}, fmt::format("this row has {} cells, but the header has {}",
                                                          std::max(reader.filled(), margin) - margin, width - margin));
    for (std::size_t column = 0; column < margin; ++column)
      if (!cells[column].empty())
        throw InputError({file, reader.line()}, fmt::format("'{}' is in a column that has no header", cells[column]));
    poll_interrupt(table.rows());
    table.start_row(reader.line());
    for (std::size_t column = margin; column < width; ++column) {
      table.add_cell(cells[column]);
      marks.see(cells[column], reader.line());
    }
  }
  marks.check(file, layout.separator);
  return table;
}

Table read_columns(const std::string& file, std::string_view text) {
  const Layout layout = find_layout(file, text, 2);
  // The spaces of "2020-03-01 12:00" part no columns, which shows in a header of one word.
  const bool lacks_header =
      layout.titles > 0 && (is_value(layout.rows[0].cells[0]) || is_value(layout.rows[0].cells.back()));
  return read_csv(file, text, layout.separator == ' ' && !lacks_header ? 2 : 1);
}

}  // namespace clockrace
