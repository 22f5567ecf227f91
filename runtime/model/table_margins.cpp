#include <clockrace/runtime/model/table_margins.hpp>

#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

namespace clockrace {
namespace {

using Positions = std::vector<std::size_t>;

enum class Wording { plain, may_be_total, total };

Wording wording_of(std::string_view label) {
  if (label.find_first_of("lLmM") == label.npos) return Wording::plain;  // a table may have millions of labels
  const std::string text = lower_case(label);
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) || c == '_' || c > 127; };
  std::vector<std::string_view> words;
  for (auto end = text.begin(); end != text.end();) {
    const auto first = std::find_if(end, text.end(), is_letter);
    end = std::find_if_not(first, text.end(), is_letter);
    if (first != end) words.emplace_back(first, end);
  }
  for (const std::string_view word : words)
    if (word == "total" || word == "totals" || word == "subtotal") return Wording::total;
  if (words[0] != "sum" && words[0] != "all" && words[0] != "overall") return Wording::plain;
  return words.size() == 1 ? Wording::total : Wording::may_be_total;
}

// pandas and R make up these too, but so might an author.
bool may_be_unnamed(std::string_view heading, std::string_view next) {
  if (heading == "X") return next != "Y";
  if (heading == "level_0") return next != "level_1";
  return is_unnamed(heading) || heading == "index" || heading.starts_with("X.");
}

// An index of several levels is saved as several columns without names.
bool begins_levels(std::string_view heading, std::string_view next) {
  return (heading.empty() && next.empty()) || (heading == "Unnamed: 0" && next == "Unnamed: 1");
}

enum class Numbering { labels, repeated, distinct, counting };

Numbering numbering_of(const Table& table, std::size_t column) {
  std::vector<double> numbers;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    const std::uint32_t natural = table.natural(row, column);
    const std::optional<double> number = natural == Table::not_natural ? parse_either_mark(cell) : natural;
    if (number && *number == std::floor(*number))
      numbers.push_back(*number);
    else if (!cell.empty() && wording_of(cell) == Wording::plain)
      return Numbering::labels;
  }
  const bool starts_count = numbers.empty() || numbers[0] == 0 || numbers[0] == 1;
  const auto skips = [](double a, double b) { return b != a + 1; };
  if (starts_count && std::ranges::adjacent_find(numbers, skips) == numbers.end()) return Numbering::counting;
  std::ranges::sort(numbers);
  return std::ranges::adjacent_find(numbers) == numbers.end() ? Numbering::distinct : Numbering::repeated;
}

bool names_keys(const TableUse& use) {
  return std::ranges::all_of(use.keys, [&](auto key) { return key && std::ranges::count(use.keys, key) == 1; });
}

// How many columns the table could lose on the left, and still have all that the model takes.
std::size_t spare_columns(const Table& table, const TableUse& use) {
  const auto less = [](std::size_t a, std::size_t b) { return a - std::min(a, b); };
  std::size_t spare = less(table.columns(), use.keys.size() + use.needs_values);
  if (use.first_value) spare = std::min(spare, less(*use.first_value, names_keys(use) ? 0 : use.keys.size()));
  for (const std::optional<std::size_t> key : use.keys) spare = std::min(spare, key.value_or(spare));
  return spare;
}

// How many columns on the left are row numbers.
std::size_t row_number_columns(const Table& table, const TableUse& use) {
  const std::vector<std::string>& header = table.header();
  const std::size_t spare = spare_columns(table, use);
  std::size_t column = 0;
  for (; column < spare && may_be_unnamed(header[column], header[column + 1]); ++column) {
    if (names_keys(use)) continue;
    const Numbering numbering = numbering_of(table, column);
    const bool unnamed = is_unnamed(header[column]), levels = begins_levels(header[column], header[column + 1]);
    const bool is_needed = levels && column + 2 > spare;
    if (is_needed || numbering == Numbering::labels || (!unnamed && numbering == Numbering::repeated)) break;
    if (levels || numbering != Numbering::counting || (!unnamed && column == 0))
      throw InputError(
          {table.file()},
          fmt::format("column {} {}, and may hold either row numbers or data; remove it, or give it a "
                      "name of its own",
                      column + 1, header[column].empty() ? "has no name" : "is named '" + header[column] + "'"));
  }
  return column;
}

// Those in which a row's total would be announced, the first `skipped` among them.
Positions label_columns(const TableUse& use, std::size_t skipped) {
  Positions columns(skipped);
  std::iota(columns.begin(), columns.end(), 0);
  for (std::size_t k = 0; k < use.keys.size(); ++k) columns.push_back(names_keys(use) ? *use.keys[k] : skipped + k);
  if (use.keys.empty()) columns.push_back(skipped);
  return columns;
}

// A row that is headed like a total, by something that the model does not know as a member.
struct Candidate {
  std::size_t row;
  std::string_view label;
};

std::vector<Candidate> find_candidates(const Table& table, const TableUse& use, const Positions& labels) {
  std::vector<Candidate> found;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const std::size_t column : labels) {
      if (column >= table.columns() || table.natural(row, column) != Table::not_natural) continue;
      const std::string_view label = table.cell(row, table.cell(row, column).empty() ? 0 : column);
      if (wording_of(label) == Wording::plain || (use.is_member && use.is_member(label))) continue;
      found.push_back({row, label});
      break;
    }
  }
  return found;
}

// Whether candidate k has the sum of all the other rows, or of those up to the candidate before or after it.
class SumCheck {
 public:
  SumCheck(const Table& table, const std::vector<Candidate>& candidates, std::size_t column)
      : own_(candidates.size()), between_(candidates.size() + 1) {
    std::size_t k = 0;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const double number = parse_either_mark(table.cell(row, column)).value_or(0);
      if (k < candidates.size() && candidates[k].row == row)
        own_[k++] = number;
      else
        between_[k] += number;
    }
    all_ = std::accumulate(between_.begin(), between_.end(), 0.0);
  }

  bool operator()(std::size_t k) const {
    constexpr double rounding = 1e-3;
    const auto equals = [&](double sum) { return std::abs(sum - own_[k]) < rounding * std::abs(sum); };
    return equals(all_) || equals(between_[k]) || equals(between_[k + 1]);
  }

 private:
  std::vector<double> own_, between_;
  double all_ = 0;
};

bool is_footnote(const Table& table, std::size_t row) {
  for (std::size_t column = 1; column < table.columns(); ++column)
    if (!table.cell(row, column).empty()) return false;
  return true;
}

[[noreturn]] void fail_unclear(const Table& table, const Candidate& candidate, std::string_view evidence) {
  throw InputError(table.source(candidate.row),
                   fmt::format("'{}' may be a total or a member, and {}; remove the row, or list the set's members in "
                               "the model file",
                               candidate.label, evidence));
}

// How many cells a candidate has beside its labels, and how many of those are sums of other rows.
struct Evidence {
  std::size_t cells = 0, sums = 0;
};

bool is_total(const Table& table, const TableUse& use, const Candidate& candidate, Evidence evidence) {
  if (evidence.sums > 0) return true;
  if (wording_of(candidate.label) == Wording::may_be_total) return false;
  if (!use.is_member) fail_unclear(table, candidate, "has no sum of other rows");
  return true;
}

// Events have small numbers, so one is often a sum by chance. And their labels are any text, such as "Total loss".
bool is_total_of_events(const Table& table, const TableUse& use, const Candidate& candidate, Evidence evidence) {
  const bool has_only_sums = evidence.sums > 0 && evidence.sums == evidence.cells;
  const std::string label = lower_case(candidate.label);
  const bool is_phrase = label.find_first_of(" -") != label.npos && label != "grand total";
  if (is_phrase && !has_only_sums) return false;
  if (!use.needs_sum) return true;
  if (is_phrase) fail_unclear(table, candidate, "has sums of other rows");
  if (!has_only_sums) fail_unclear(table, candidate, "is not a row of sums");
  return true;
}

// The rows of totals, and any footnotes under a total at the table's end, in order.
Positions total_rows(const Table& table, const TableUse& use, std::size_t skipped) {
  const Positions labels = label_columns(use, skipped);
  const std::vector<Candidate> candidates = find_candidates(table, use, labels);
  std::vector<Evidence> evidence(candidates.size());
  for (std::size_t column = 0; column < table.columns() && !candidates.empty(); ++column) {
    if (std::ranges::count(labels, column) > 0) continue;
    const SumCheck adds_up(table, candidates, column);
    for (std::size_t k = 0; k < candidates.size(); ++k) {
      evidence[k].cells += !table.cell(candidates[k].row, column).empty();
      evidence[k].sums += adds_up(k);
    }
  }
  const auto decide = use.has_events ? is_total_of_events : is_total;
  Positions rows;
  for (std::size_t k = 0; k < candidates.size(); ++k)
    if (decide(table, use, candidates[k], evidence[k])) rows.push_back(candidates[k].row);
  if (rows.empty() || table.columns() == 1) return rows;
  Positions below(table.rows() - rows.back() - 1);
  std::iota(below.begin(), below.end(), rows.back() + 1);
  if (std::ranges::all_of(below, [&](std::size_t row) { return is_footnote(table, row); }))
    rows.insert(rows.end(), below.begin(), below.end());
  return rows;
}

// With fewer than two members before it, the column may be a long table's values.
bool is_total_column(const Table& table, const TableUse& use, std::size_t column) {
  const std::string& heading = table.header()[column];
  return use.is_matrix && column >= *use.first_value + 2 && wording_of(heading) == Wording::total &&
         !use.is_member(heading);
}

}  // namespace

bool is_unnamed(std::string_view heading) {
  return heading.empty() || heading.starts_with("Unnamed: ") || heading.starts_with("...");
}

std::optional<Table> without_margins(const Table& table, const TableUse& use) {
  const std::size_t skipped = row_number_columns(table, use);
  const Positions totals = total_rows(table, use, skipped);
  Positions columns;
  std::vector<std::string> header;
  for (std::size_t column = skipped; column < table.columns(); ++column) {
    if (is_total_column(table, use, column)) continue;
    columns.push_back(column);
    header.push_back(table.header()[column]);
  }
  if (totals.empty() && columns.size() == table.columns()) return std::nullopt;

  Table data(table.file(), std::move(header), table.has_decimal_comma());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (std::ranges::binary_search(totals, row)) continue;
    data.start_row(table.line(row));
    for (const std::size_t column : columns) data.add_cell(table.cell(row, column));
  }
  return data;
}

}  // namespace clockrace
