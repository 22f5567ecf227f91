#include <clockrace/runtime/model/dates.hpp>

#include <clockrace/systems/messages/naming.hpp>

#include <array>
#include <cctype>
#include <chrono>

namespace clockrace {
namespace {

namespace chrono = std::chrono;

constexpr double seconds_in_day = 86400;

// The three parts of a date as they were written, with a month's name as its number.
struct WrittenDate {
  std::array<int, 3> numbers{};
  std::array<std::size_t, 3> digits{};  // 0 for a name
  bool has_dots = false;
  std::string_view clock;

  bool is_year_first() const { return digits[0] == 4; }
  bool names_month() const { return digits[0] == 0 || digits[1] == 0; }
  bool leaves_order_open() const { return !is_year_first() && !names_month(); }
};

int month_named(std::string_view word) {
  constexpr std::string_view months[]{"January", "February", "March",     "April",   "May",      "June",
                                      "July",    "August",   "September", "October", "November", "December"};
  for (int month = 0; month < 12 && word.size() >= 3; ++month)
    if (same_but_for_case(word, months[month].substr(0, word.size()))) return month + 1;
  return 0;
}

std::optional<WrittenDate> split_date(std::string_view text) {
  constexpr std::string_view separators = "-/., ";
  WrittenDate date;
  if (const std::size_t colon = text.find(':'); colon != text.npos) {
    const std::size_t gap = text.find_last_of(" T", colon);
    if (gap == text.npos) return std::nullopt;
    date.clock = text.substr(gap + 1);
    text = text.substr(0, gap);
  }
  const std::size_t first_gap = text.find_first_of(separators);
  if (first_gap == text.npos) return std::nullopt;
  const char separator = text[first_gap];
  date.has_dots = separator == '.';
  for (std::size_t part = 0; part < 3; ++part) {
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(text.find_first_not_of(separators, word.size()), text.size()));
    const std::optional<int> number = parse_number<int>(word);
    date.numbers[part] = number ? *number : month_named(word);
    date.digits[part] = number ? word.size() : 0;
    if (!number && (date.numbers[part] == 0 || part == 2)) return std::nullopt;
  }
  const auto [first, second, third] = date.digits;
  const bool has_year = (first == 4 && third <= 2) || (first <= 2 && (third == 4 || third == 2));
  // Three numbers between commas or spaces are a row of a table.
  const bool is_joined = date.names_month() || (separator != ',' && separator != ' ');
  return text.empty() && has_year && second <= 2 && first + second > 0 && is_joined ? std::optional(date)
                                                                                    : std::nullopt;
}

// "12:30", "12:30:05.5" or "1:30 PM", with any zone that is UTC.
std::optional<double> share_of_day(std::string_view clock) {
  for (const std::string_view zone : {"Z", " UTC", "+00:00", "+0000"})
    if (clock.ends_with(zone)) clock.remove_suffix(zone.size());
  const bool is_late = clock.ends_with(" PM"), has_half = is_late || clock.ends_with(" AM");
  if (has_half) clock.remove_suffix(3);
  std::array<double, 3> parts{};
  for (std::size_t k = 0; k < parts.size() && !clock.empty(); ++k) {
    const std::string_view word = clock.substr(0, clock.find(':'));
    parts[k] = parse_number(word).value_or(-1);
    if (parts[k] < 0 || parts[k] >= (k == 0 ? 24 : 60)) return std::nullopt;
    clock.remove_prefix(std::min(word.size() + 1, clock.size()));
  }
  if (!clock.empty()) return std::nullopt;
  if (has_half) parts[0] = std::fmod(parts[0], 12) + (is_late ? 12 : 0);
  return (parts[0] * 3600 + parts[1] * 60 + parts[2]) / seconds_in_day;
}

// The cause of any fault is thrown without its place.
double date_of(const WrittenDate& date, bool is_day_first) {
  if (!date.is_year_first() && date.digits[2] != 4)
    throw InputError("has a year of two digits, which leaves the order of its parts open; write it as 2020-03-01");
  if (date.names_month()) is_day_first = date.digits[1] == 0;
  const auto [first, second, third] = date.numbers;
  const auto [year, month, day] = date.is_year_first() ? date.numbers
                                  : is_day_first       ? std::array{third, second, first}
                                                       : std::array{third, first, second};
  const chrono::year_month_day civil = chrono::year(year) / month / day;
  if (!civil.ok()) throw InputError("is no day of the calendar");
  const std::optional<double> share = share_of_day(date.clock);
  if (!share) throw InputError("has a time of day that is not like 12:30:00, or a time zone other than UTC");
  return static_cast<double>(chrono::sys_days(civil).time_since_epoch().count()) + *share;
}

// Dates with dots have the day first wherever they are written.
class OrderEvidence {
 public:
  void see(const WrittenDate& date) {
    if (!date.leaves_order_open()) return;
    day_first_ |= date.numbers[0] > 12 || date.has_dots;
    month_first_ |= date.numbers[1] > 12;
    matters_ |= date.numbers[0] != date.numbers[1];
  }

  bool is_day_first() const {
    if (day_first_ && month_first_)
      throw InputError("is among dates of which some have the day first, and some the month");
    if (!day_first_ && !month_first_ && matters_)
      throw InputError("may have the day or the month first; write dates as 2020-03-01");
    return day_first_;
  }

 private:
  bool day_first_ = false, month_first_ = false, matters_ = false;
};

bool column_has_day_first(const Table& table, std::size_t column) {
  OrderEvidence evidence;
  for (std::size_t row = 0; row < table.rows(); ++row)
    if (const std::optional<WrittenDate> date = split_date(table.cell(row, column))) evidence.see(*date);
  return evidence.is_day_first();
}

bool starts_like(std::string_view text, std::string_view pattern) {
  const auto fits = [](char wanted, unsigned char c) { return wanted == '0' ? std::isdigit(c) != 0 : wanted == c; };
  return text.size() >= pattern.size() && std::equal(pattern.begin(), pattern.end(), text.begin(), fits);
}

}  // namespace

std::size_t iso_date_length(std::string_view text) {
  for (const std::string_view pattern : {"0000-00-00T00:00:00", "0000-00-00T00:00", "0000-00-00"})
    if (starts_like(text, pattern)) return starts_like(text.substr(pattern.size()), "0") ? 0 : pattern.size();
  return 0;
}

bool looks_like_date(std::string_view text) { return split_date(text).has_value(); }

double parse_date(std::string_view text, const Source& source) {
  try {
    const std::optional<WrittenDate> date = split_date(text);
    if (!date) throw InputError("is not a date, such as 2020-03-01");
    OrderEvidence evidence;
    evidence.see(*date);
    return date_of(*date, evidence.is_day_first());
  } catch (const InputError& fault) {
    throw InputError(source, fmt::format("'{}' {}", text, fault.what()));
  }
}

std::string date_text(double date, char separator) {
  const chrono::sys_seconds time{chrono::seconds(std::llround(date * seconds_in_day))};
  const chrono::sys_days day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day civil(day);
  const chrono::hh_mm_ss clock(time - day);
  const std::string text =
      fmt::format("{:04}-{:02}-{:02}", int(civil.year()), unsigned(civil.month()), unsigned(civil.day()));
  if (time == day) return text;
  return fmt::format("{}{}{:02}:{:02}:{:02}", text, separator, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count());
}

std::string time_text(std::optional<double> start, double time) {
  return start ? date_text(*start + time) : fmt::format("time {}", time);
}

// Rounding to a millisecond undoes that of the dates' fractions.
double Calendar::time_of(double date, const Source& source) const {
  constexpr double milliseconds = 1000 * seconds_in_day;
  if (start) return std::round((date - *start) * milliseconds) / milliseconds;
  throw InputError(source,
                   fmt::format("the date {0} stands for no time, as time 0 has no date; give one in [run], as in "
                               "start = {0}",
                               date_text(date, 'T')));
}

double Calendar::number(const Table& table, std::size_t row, std::size_t column) const {
  const std::string_view text = table.cell(row, column);
  const std::string& heading = table.header()[column];
  const std::optional<double> number = table.find_number(row, column);
  // A spreadsheet's serial number, or 20200301.
  const bool is_in_doubt = number && start && *number > 10000 && same_but_for_case(heading, "date");
  if (number && !is_in_doubt) return *number;
  const std::optional<WrittenDate> written = split_date(text);
  if (!written && !is_in_doubt) return table.number(row, column);
  double date = 0;
  try {
    if (!written) throw InputError("is a number, which may stand for a date or for days; write dates as 2020-03-01");
    bool is_day_first = false;
    if (written->leaves_order_open() && written->digits[2] == 4) {
      const std::pair key(table.file(), heading);
      if (!is_day_first_.contains(key)) is_day_first_.emplace(key, column_has_day_first(table, column));
      is_day_first = is_day_first_.at(key);
    }
    date = date_of(*written, is_day_first);
  } catch (const InputError& fault) {
    throw InputError(table.source(row), fmt::format("'{}' in column '{}' {}", text, heading, fault.what()));
  }
  return time_of(date, start ? Source() : table.source(row));
}

}  // namespace clockrace
