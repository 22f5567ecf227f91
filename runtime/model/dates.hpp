// Dates in text. A date is a number of days from 1970-01-01, whose fraction is the time of day.
#pragma once

#include <clockrace/runtime/model/table.hpp>

#include <map>

namespace clockrace {

// The length of the "2020-03-01" or "2020-03-01T12:30:00" with which the text starts, or 0.
std::size_t iso_date_length(std::string_view text);

// Whether it has the parts of a date in any usual form, though they may be out of range or in doubt.
bool looks_like_date(std::string_view text);

// Throws InputError unless the text by itself leaves no doubt.
double parse_date(std::string_view text, const Source& source);

// "2020-03-01", and then the time of day unless that is midnight.
std::string date_text(double date, char separator = ' ');

// "time 3", or its date if time 0 has one.
std::string time_text(std::optional<double> start, double time);

// Turns dates into the model's times.
class Calendar {
 public:
  std::optional<double> start;

  // Each throws InputError, as it does for any date if there is no start.
  double time_of(double date, const Source& source) const;
  // A cell that is a number or a date. A whole column decides whether days or months come first.
  double number(const Table& table, std::size_t row, std::size_t column) const;

 private:
  mutable std::map<std::pair<std::string, std::string>, bool> is_day_first_;  // by file and heading
};

}  // namespace clockrace
