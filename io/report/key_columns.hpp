// The columns that say what a row of a table is about.
#pragma once

#include <clockrace/io/report/row_writer.hpp>
#include <clockrace/io/report/selection.hpp>
#include <clockrace/runtime/model/dates.hpp>

#include <algorithm>

namespace clockrace {

// The scenario's number, and the swept parameters.
class ScenarioColumns {
 public:
  ScenarioColumns(ResultReader& reader, std::vector<RowWriter::Heading>& headings) : reader_(reader) {
    headings.push_back({"scenario"});
    for (const std::string& name : reader.contents().swept) headings.push_back({name, false});
  }

  void write(RowWriter& writer, std::uint64_t scenario) {
    if (scenario != scenario_) values_ = swept_values(reader_, scenario);
    scenario_ = scenario;
    writer.number(static_cast<double>(reader_.contents().first_scenario + scenario));
    for (const double value : values_) writer.number(value);
  }

 private:
  ResultReader& reader_;
  std::uint64_t scenario_ = UINT64_MAX;
  std::vector<double> values_;
};

// The time, any date, and one column for each set that any of the quantities has.
class CellColumns {
 public:
  enum class Time { shown, left_out };

  CellColumns(ResultReader& reader, const ResultSelection& selection, std::span<const Quantity> quantities,
              std::vector<RowWriter::Heading>& headings, Time time = Time::shown)
      : times_(reader.contents().times), selection_(selection), time_(time) {
    if (time == Time::shown) headings.push_back({"time"});
    if (time == Time::shown) start_ = reader.contents().start;
    if (start_) headings.push_back({"date"});
    for (const Quantity& quantity : quantities)
      for (const std::string& set : quantity.sets)
        if (std::find(sets_.begin(), sets_.end(), set) == sets_.end()) sets_.push_back(set);
    for (const std::string& set : sets_) headings.push_back({set, false});
  }

  void write(RowWriter& writer, const Quantity& quantity, std::uint64_t cell) const {
    if (time_ == Time::shown) quantity.timed() ? writer.number(times_[cell / quantity.elements]) : writer.blank();
    if (start_) quantity.timed() ? writer.text(date_text(*start_ + times_[cell / quantity.elements])) : writer.blank();
    const std::vector<std::string_view> labels = selection_.labels(quantity, cell % quantity.elements);
    for (const std::string& set : sets_) {
      const auto axis = std::find(quantity.sets.begin(), quantity.sets.end(), set);
      axis == quantity.sets.end() ? writer.blank() : writer.text(labels[axis - quantity.sets.begin()]);
    }
  }

 private:
  const std::vector<double>& times_;
  const ResultSelection& selection_;
  Time time_;
  std::optional<double> start_;
  std::vector<std::string> sets_;
};

}  // namespace clockrace
