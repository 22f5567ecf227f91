#include <clockrace/runtime/compiler/data_tables.hpp>

#include <clockrace/runtime/compiler/binder.hpp>
#include <clockrace/runtime/compiler/data_columns.hpp>
#include <clockrace/runtime/compiler/sets.hpp>
#include <clockrace/runtime/model/limits.hpp>
#include <clockrace/runtime/model/table_margins.hpp>
#include <clockrace/systems/messages/naming.hpp>
#include <clockrace/systems/messages/wording.hpp>
#include <clockrace/systems/observations/observation_law.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

bool is_missing(std::string_view cell) {
  constexpr std::string_view words[]{"", "NA", "N/A", "#N/A", "<NA>", "NaN", "null", "None"};
  return std::ranges::any_of(words, [&](std::string_view word) { return same_but_for_case(cell, word); });
}

std::size_t position_of(const std::vector<double>& times, double time) {
  return static_cast<std::size_t>(std::ranges::lower_bound(times, time) - times.begin());
}

void sort_and_merge(std::vector<double>& times) {
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
}

class FileReader {
 public:
  FileReader(Compilation& c, std::uint32_t file, const std::vector<DataColumns>& columns)
      : c_(c), file_(file), columns_(columns), table_(c.description.data.tables[file]) {}

  DataRows read(double until) {
    if (std::ranges::count(columns_, file_, &DataColumns::file) == 0)
      throw InputError({table_->file()}, "none of its columns is named after an observation");
    const std::size_t time_column = find_time_column(c_, file_, columns_);
    leave_out_totals(time_column);
    DataRows rows = read_times(time_column);
    rows.observed = static_cast<std::size_t>(std::ranges::upper_bound(rows.times, until) - rows.times.begin());
    for (std::size_t id = 0; id < columns_.size(); ++id)
      if (columns_[id].file == file_) read_values(c_.net.observations[id], columns_[id], rows);
    return rows;
  }

 private:
  void leave_out_totals(std::size_t time_column) {
    std::set<std::size_t> keys{time_column};
    std::set<std::uint32_t> sets;
    for (std::size_t id = 0; id < columns_.size(); ++id) {
      if (columns_[id].file != file_ || columns_[id].keys.empty()) continue;
      keys.insert(columns_[id].keys.begin(), columns_[id].keys.end());
      sets.insert(c_.net.observations[id].variable.axes.begin(), c_.net.observations[id].variable.axes.end());
    }
    is_long_ = !sets.empty();
    const auto is_member = [&](std::string_view label) {
      return std::ranges::any_of(sets, [&](std::uint32_t set) { return find_member(c_, set, label).has_value(); });
    };
    const TableUse use{.keys = {keys.begin(), keys.end()}, .first_value = 0, .is_member = is_member};
    if (std::optional<Table> data = without_margins(*table_, use)) table_ = std::make_shared<Table>(std::move(*data));
  }

  DataRows read_times(std::size_t column) {
    const Table& table = *table_;
    if (table.rows() == 0) throw InputError({table.file()}, "it has no rows of data");
    for (std::size_t row = 0; row < table.rows(); ++row) {
      poll_interrupt(row);
      if (times_.emplace_back(decimal_time(c_.calendar.number(table, row, column)) + 0.0) < 0)
        throw InputError(table.source(row),
                         fmt::format("the time {} is before the model starts, at {}", table.cell(row, column),
                                     c_.calendar.start ? date_text(*c_.calendar.start) : "0"));
    }
    DataRows rows{table.file(), times_};
    sort_and_merge(rows.times);
    rows.lines.resize(rows.times.size());
    for (std::size_t row = 0; row < table.rows(); ++row) {
      std::uint32_t& line = rows.lines[position_of(rows.times, times_[row])];
      if (line != 0 && !is_long_)
        throw InputError(table.source(row),
                         fmt::format("this row repeats the time of line {}; for several values at one "
                                     "time, give the observation an index",
                                     line));
      if (line == 0) line = table.line(row);
    }
    return rows;
  }

  double datum(const Observation& observation, std::size_t row, std::size_t column) const {
    const double value = table_->number(row, column);
    const auto refuse = [&](const std::string& cause) {
      throw InputError(table_->source(row),
                       fmt::format("{} in column '{}' {}; leave a missing value empty, or write NA", value,
                                   table_->header()[column], cause));
    };
    if (is_whole(observation) && value != std::floor(value)) refuse("is not a whole number, as its law's values are");
    const double least = observation.count_law ? 0 : observation.least;
    if (value < least) refuse(fmt::format("is below {}, the least that its law gives", least));
    return value;
  }

  void read_values(Observation& observation, const DataColumns& columns, const DataRows& rows) {
    const Table& table = *table_;
    const Variable& variable = observation.variable;
    c_.require_room(static_cast<double>(rows.times.size() * variable.elements), {table.file()},
                    fmt::format("observation '{}'", variable.name));
    observation.rows = file_;
    observation.data.assign(rows.times.size() * variable.elements, NAN);
    std::vector<std::uint32_t> filled_by(observation.data.size(), none);
    for (std::uint32_t row = 0; row < table.rows(); ++row) {
      poll_interrupt(row);
      for (const auto& [column, wide_element] : columns.values) {
        if (is_missing(table.cell(row, column))) continue;
        std::size_t element = wide_element;
        for (std::size_t a = 0; a < columns.keys.size(); ++a)
          element = element * c_.axis(variable.axes[a]).size +
                    member_in_cell(c_, variable.axes[a], table, row, columns.keys[a]);
        const std::size_t at = position_of(rows.times, times_[row]) * variable.elements + element;
        const double value = datum(observation, row, column);
        // A long table repeats what has fewer indices than it has.
        if (filled_by[at] != none && (value != observation.data[at] || columns.keys.size() == most_keys()))
          throw InputError(table.source(row),
                           fmt::format("line {} has '{}' at this time too", table.line(filled_by[at]),
                                       element_name(c_.net.layout, variable, element)));
        filled_by[at] = row;
        observation.data[at] = value;
      }
    }
  }

  std::size_t most_keys() const {
    std::size_t most = 0;
    for (const DataColumns& own : columns_)
      if (own.file == file_) most = std::max(most, own.keys.size());
    return most;
  }

  Compilation& c_;
  std::uint32_t file_;
  const std::vector<DataColumns>& columns_;
  SharedTable table_;
  std::vector<double> times_;  // by row of the table
  bool is_long_ = false;
};

}  // namespace

void read_data(Compilation& c, const std::vector<Domain>& domains) {
  const DataDescription& data = c.description.data;
  const Scope scope = scope_of("[data]", data.until.source);
  const double until = data.until ? decimal_time(bind_key(c, scope, data.until, "until", 0).constant) : infinity;
  if (!(until >= 0)) scope.fail(fmt::format("`until` must be 0 or later, but is {}", until));
  const std::vector<DataColumns> columns = find_data_columns(c, domains);
  for (std::uint32_t file = 0; file < data.tables.size(); ++file)
    c.net.data.push_back(FileReader(c, file, columns).read(until));
}

std::vector<double> rows_until(const DataRows& rows, double until) {
  std::vector<double> times = rows.times, gaps(times.size());
  std::adjacent_difference(times.begin(), times.end(), gaps.begin());
  if (gaps.size() > 1) gaps.erase(gaps.begin());
  const auto middle = gaps.begin() + static_cast<std::ptrdiff_t>((gaps.size() - 1) / 2);
  std::ranges::nth_element(gaps, middle);
  const double last = times.back(), gap = decimal_difference(last + *middle, last);
  if (gap > 0 && (until - last) / gap > limits::sample_times)
    throw InputError({rows.file},
                     fmt::format("at their gap of {}, its rows would go on over {} times before until = {}", gap,
                                 with_commas(limits::sample_times), until));
  for (double k = 1; gap > 0 && decimal_time(last + k * gap) <= until; ++k)
    times.push_back(decimal_time(last + k * gap));
  return times;
}

void store_data(Net& net) {
  std::vector<double> times;
  double last_observed = -infinity;
  for (const DataRows& rows : net.data) {
    times.insert(times.end(), rows.times.begin(), rows.times.begin() + std::ssize(rows.lines));
    if (rows.observed > 0) last_observed = std::max(last_observed, rows.times[rows.observed - 1]);
  }
  sort_and_merge(times);
  const auto by_time = [&](const std::string& name, std::vector<double> values) {
    return FixedArray{"data/" + name, {"data/time"}, {times.size()}, std::move(values)};
  };
  std::vector<FixedArray>& arrays = net.layout.arrays;
  arrays.push_back(by_time("time", times));
  arrays.push_back(by_time("held-out", {}));
  arrays.back().whole = true;
  for (const double time : times) arrays.back().values.push_back(time > last_observed);
  for (const Observation& observation : net.observations) {
    const std::size_t elements = observation.variable.elements;
    FixedArray& array =
        arrays.emplace_back(by_time(observation.variable.name, std::vector<double>(times.size() * elements, NAN)));
    array.axes = observation.variable.axes;
    const DataRows& rows = net.data[observation.rows];
    for (std::size_t row = 0; row < rows.lines.size(); ++row)
      std::copy_n(&observation.data[row * elements], elements,
                  &array.values[position_of(times, rows.times[row]) * elements]);
  }
}

}  // namespace clockrace
