#include <clockrace/io/report/row_writer.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/io/model/text.hpp>

#include <array>
#include <cerrno>
#include <cstring>
#include <set>

namespace clockrace {
namespace {

constexpr std::size_t buffer_bytes = 1 << 16, rows_in_a_page = 10000;

bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7F'; }

std::string csv_text(std::string_view text, bool guard_formulas) {
  const bool formula = guard_formulas && text.find_first_of("=+-@\t\r") == 0 && !parse_number(text);
  if (!formula && text.find_first_of(",;\"\t\r\n") == text.npos) return std::string(text);
  std::string quoted = formula ? "\"'" : "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string json_text(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text)
    if (is_control(c))
      quoted += fmt::format("\\u{:04x}", static_cast<int>(c));
    else
      quoted.append(c == '"' || c == '\\', '\\') += c;
  return quoted + '"';
}

std::size_t characters(const std::string& utf8) {
  return static_cast<std::size_t>(std::count_if(utf8.begin(), utf8.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

}  // namespace

RowWriter::RowWriter(std::FILE* out, RowFormat format, const std::vector<Heading>& headings)
    : out_(out), format_(format), is_text_(headings.size()) {
  std::set<std::string> taken;
  for (const Heading& heading : headings)
    if (heading.own) taken.insert(heading.name);
  for (Heading heading : headings) {
    while (!heading.own && !taken.insert(heading.name).second) heading.name += '_';
    names_.push_back(format == RowFormat::json ? json_text(heading.name) : heading.name);
  }
  if (format == RowFormat::json) buffer_ += '[';
  if (format == RowFormat::csv || format == RowFormat::verbatim_csv)
    for (const std::string& name : names_) text(name);
}

void RowWriter::text(std::string_view text) {
  if (format_ == RowFormat::json) return cell(json_text(text), true);
  if (format_ != RowFormat::table) return cell(csv_text(text, format_ == RowFormat::csv), true);
  std::string shown(text);
  std::replace_if(shown.begin(), shown.end(), is_control, '?');
  cell(shown, true);
}

void RowWriter::number(double value) {
  if (std::isnan(value) || (format_ == RowFormat::json && std::isinf(value))) return blank();
  std::array<char, 32> digits;
  char *first = digits.data(), *last = first + digits.size();
  if (value == std::floor(value) && std::abs(value) <= 0x1p53)
    last = std::to_chars(first, last, static_cast<std::int64_t>(value)).ptr;
  else if (format_ == RowFormat::table)
    last = std::to_chars(first, last, value, std::chars_format::general, 6).ptr;
  else
    last = std::to_chars(first, last, value).ptr;
  cell({first, static_cast<std::size_t>(last - first)}, false);
}

void RowWriter::blank() { cell(format_ == RowFormat::json ? "null" : "", false); }

void RowWriter::cell(std::string_view text, bool is_text) {
  const bool ends_row = column_ + 1 == names_.size();
  if (format_ == RowFormat::table) {
    held_.emplace_back(text);
    if (is_text) is_text_[column_] = true;
  } else if (format_ == RowFormat::json) {
    buffer_.append(column_ > 0 ? ", " : rows_ > 0 ? ",\n{" : "\n{").append(names_[column_]).append(": ").append(text);
    if (ends_row) buffer_ += '}';
  } else {
    buffer_.append(text) += ends_row ? '\n' : ',';
  }
  column_ = ends_row ? 0 : column_ + 1;
  if (!ends_row) return;
  if (++rows_ % rows_in_a_page == 0) flush_table();
  if (buffer_.size() >= buffer_bytes) flush();
}

// Columns with nothing in them are left out.
void RowWriter::flush_table() {
  if (held_.empty()) return;
  const std::size_t columns = names_.size();
  std::vector<std::size_t> widths(columns);
  for (std::size_t i = 0; i < held_.size(); ++i)
    if (!held_[i].empty())
      widths[i % columns] = std::max({widths[i % columns], characters(held_[i]), characters(names_[i % columns])});
  held_.insert(held_.begin(), names_.begin(), names_.end());
  for (std::size_t first = 0; first < held_.size(); first += columns) {
    for (std::size_t column = 0; column < columns; ++column) {
      if (widths[column] == 0) continue;
      const std::string& text = held_[first + column];
      const std::size_t padding = widths[column] - characters(text);
      buffer_.append(is_text_[column] ? 0 : padding, ' ').append(text).append(is_text_[column] ? padding + 2 : 2, ' ');
    }
    buffer_.erase(buffer_.find_last_not_of(' ') + 1) += '\n';
  }
  held_.clear();
}

void RowWriter::flush() {
  if (std::fwrite(buffer_.data(), 1, buffer_.size(), out_) != buffer_.size() || std::fflush(out_) != 0)
    throw RunError(fmt::format("cannot write the output: {}", std::strerror(errno)));
  buffer_.clear();
}

void RowWriter::finish() {
  flush_table();
  if (format_ == RowFormat::json) buffer_ += "\n]\n";
  flush();
}

}  // namespace clockrace
