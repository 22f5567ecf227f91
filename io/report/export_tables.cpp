#include <clockrace/io/model/text.hpp>
#include <clockrace/io/report/estimates.hpp>
#include <clockrace/io/report/key_columns.hpp>
#include <clockrace/io/report/read_events.hpp>
#include <clockrace/io/report/tables.hpp>
#include <clockrace/io/result/columns.hpp>

#include <fmt/format.h>

#include <cmath>

namespace clockrace {
namespace {

using Kind = Quantity::Kind;

constexpr std::uint64_t exported_at_once = 1 << 18, events_at_once = 1 << 15;

// The selected paths that meet any condition, as runs of at most `most` within one scenario.
template <class Visit>
void for_each_run(const ResultSelection& selection, const Estimator& estimator, std::uint64_t replicates,
                  std::uint64_t most, Visit visit) {
  const auto visit_met = [&](Range paths) {
    const std::vector<bool> is_met = estimator.meets(paths);
    for (std::uint64_t first = 0, end = 0; first < paths.size(); first = std::max(end, first + 1)) {
      end = first;
      while (end < paths.size() && end - first < most && is_met[end]) ++end;
      if (end > first) visit(Range{paths.first + first, paths.first + end});
    }
  };
  for (const Range scenarios : selection.scenarios.ranges())
    for (std::uint64_t scenario = scenarios.first; scenario < scenarios.end; ++scenario)
      for (const Range some : selection.replicates.ranges())
        for (std::uint64_t first = some.first; first < some.end; first += exported_at_once)
          visit_met(
              {scenario * replicates + first, scenario * replicates + std::min(first + exported_at_once, some.end)});
}

// What a replicate has of a tally is its statistics.
std::vector<Quantity> by_replicate(const ResultSelection& selection) {
  std::vector<Quantity> all;
  for (const Quantity& quantity : selection.quantities()) {
    if (quantity.kind != Kind::tally) {
      all.push_back(quantity);
      continue;
    }
    for (const char* statistic : tally_statistics)
      all.push_back(selection.quantity(tally_array(quantity.name, statistic)));
  }
  return all;
}

// Those that are stored, and either have a time axis or lack one.
std::vector<Quantity> quantities_of(ResultReader& reader, const ResultSelection& selection, bool named, Kind kind) {
  std::vector<Quantity> quantities = kind == Kind::stored ? by_replicate(selection) : selection.quantities();
  std::erase_if(quantities, [&](const Quantity& quantity) {
    if (named && quantity.kind != kind)
      throw InputError({reader.file()},
                       fmt::format("'{}' is not among the {}", quantity.name,
                                   kind == Kind::sampled ? "paths; try --outcomes" : "stored outcomes"));
    return quantity.kind != kind;
  });
  return quantities;
}

class EventTable {
 public:
  EventTable(ResultReader& reader, const SelectionText& text)
      : reader_(reader),
        selection_(reader, {.indices = text.indices,
                            .scenarios = text.scenarios,
                            .replicates = text.replicates,
                            .where = text.where,
                            .sums = text.sums}),
        families_(reader.labels("events/family")),
        wanted_(families_.size(), text.names.empty()),
        count_(reader.shape("events/time").lengths[0]) {
    if (!text.times.empty() && text.times != "all")
      times_ = parse_intervals(text.times, "--time", reader.contents().start);
    has_whole_paths_ = times_.empty() && text.names.empty() && text.indices.empty();
    for (const std::string& list : text.names)
      for (const std::string_view name : split(list, ", ")) {
        const auto family = std::find(families_.begin(), families_.end(), name);
        if (family == families_.end())
          throw InputError({reader.file()},
                           fmt::format("there is no transition '{}'{}", name, suggestion(name, families_)));
        wanted_[family - families_.begin()] = true;
      }
    for (const std::string& list : reader.labels("events/family_sets")) {
      const std::vector<std::string_view> sets = split(list, ",");
      sets_.emplace_back(sets.begin(), sets.end());
      indices_ = std::max(indices_, sets.size());
    }
    if (reader.has(id_column_names))
      for (const std::string& name : reader.labels(id_column_names)) token_columns_.push_back(name);
  }

  void write(RowFormat format, std::FILE* out) {
    const Estimator estimator(reader_, selection_);
    std::vector<RowWriter::Heading> headings{{"scenario"}, {"replicate"}, {"time"}, {"transition"}};
    for (std::size_t i = 1; i <= indices_; ++i) headings.push_back({fmt::format("index_{}", i)});
    for (const std::string& name : token_columns_) headings.push_back({name});
    RowWriter writer(out, format, headings);
    const std::uint64_t replicates = reader_.contents().replicates;
    const auto write_paths = [&](Range paths) {
      const std::uint64_t end = first_event_of(paths.end);
      open_path_ = paths.first;
      for (std::uint64_t first = first_event_of(paths.first); first < end; first += events_at_once)
        write_events(writer, headings, {first, std::min(first + events_at_once, end)});
      end_paths_before(writer, paths.end);
    };
    if (selection_.replicates.size() < replicates || !selection_.where.empty())
      for_each_run(selection_, estimator, replicates, replicates, write_paths);
    else
      for (const Range some : selection_.scenarios.ranges())
        write_paths({some.first * replicates, some.end * replicates});
    writer.finish();
  }

 private:
  // Events are in the order of their paths.
  std::uint64_t first_event_of(std::uint64_t path) {
    const auto at = [&](const char* array, std::uint64_t event) { return reader_.read(array, {event, event + 1})[0]; };
    Range left{0, count_};
    while (!left.empty()) {
      const std::uint64_t middle = left.first + left.size() / 2;
      if (reader_.contents().path(at("events/scenario", middle), at("events/replicate", middle)) < path)
        left.first = middle + 1;
      else
        left.end = middle;
    }
    return left.first;
  }

  // A path's last row says how long it was watched, which its likelihood needs. It may be its only row.
  void end_paths_before(RowWriter& writer, std::uint64_t path) {
    const ResultContents& contents = reader_.contents();
    while (has_whole_paths_ && open_path_ < path) {
      for (const double end :
           reader_.read("outcome/end_time", {open_path_, std::min(path, open_path_ + events_at_once)})) {
        const std::uint64_t scenario = open_path_ / contents.replicates, replicate = open_path_ % contents.replicates;
        writer.number(static_cast<double>(contents.first_scenario + scenario));
        writer.number(static_cast<double>(contents.first_replicate + replicate));
        writer.number(end);
        writer.text(end_of_path);
        for (std::size_t blank = 0; blank < indices_ + token_columns_.size(); ++blank) writer.blank();
        ++open_path_;
      }
    }
  }

  void write_events(RowWriter& writer, const std::vector<RowWriter::Heading>& headings, Range events) {
    constexpr std::size_t scenario = 0, replicate = 1, time = 2, transition = 3, first_index = 4;
    std::vector<std::vector<double>> columns;
    for (const RowWriter::Heading& heading : headings)
      columns.push_back(reader_.read("events/" + heading.name, events));
    for (std::size_t row = 0; row < events.size(); ++row) {
      const auto whole = [&](std::size_t column) { return static_cast<std::size_t>(columns[column][row]); };
      const auto holds = [&](const auto& interval) {
        return columns[time][row] >= interval.first && columns[time][row] <= interval.second;
      };
      const std::size_t family = whole(transition);
      const std::vector<std::string>& sets = sets_.at(family);
      bool wanted = wanted_[family] && (times_.empty() || std::any_of(times_.begin(), times_.end(), holds));
      for (std::size_t i = 0; i < sets.size(); ++i)
        wanted = wanted && selection_.allows(sets[i], whole(first_index + i));
      if (!wanted) continue;
      end_paths_before(writer, reader_.contents().path(columns[scenario][row], columns[replicate][row]));
      for (std::size_t column = 0; column < transition; ++column) writer.number(columns[column][row]);
      writer.text(families_[family]);
      for (std::size_t i = 0; i < indices_; ++i)
        i < sets.size() ? writer.text(reader_.labels(sets[i]).at(whole(first_index + i))) : writer.blank();
      for (std::size_t column = first_index + indices_; column < columns.size(); ++column)
        columns[column][row] < 0 ? writer.blank() : writer.number(columns[column][row]);
    }
  }

  ResultReader& reader_;
  ResultSelection selection_;
  const std::vector<std::string>& families_;
  std::vector<bool> wanted_;
  std::uint64_t count_;
  std::vector<std::vector<std::string>> sets_;  // of each family
  std::size_t indices_ = 0;
  std::vector<std::string> token_columns_{"token"};
  std::vector<std::pair<double, double>> times_;
  bool has_whole_paths_ = true;
  std::uint64_t open_path_ = 0;  // the first whose end has not been written
};

}  // namespace

void export_paths(ResultReader& reader, const SelectionText& text, RowFormat format, std::FILE* out) {
  const ResultSelection selection(reader, text);
  const std::vector<Quantity> quantities = quantities_of(reader, selection, !text.names.empty(), Kind::sampled);
  if (quantities.empty() || reader.contents().summary_only)
    throw InputError({reader.file()}, "it holds no paths; try --outcomes, or 'clockrace summary --format csv'");
  Estimator estimator(reader, selection);
  std::vector<RowWriter::Heading> headings{{"name"}};
  ScenarioColumns scenario_columns(reader, headings);
  headings.push_back({"replicate"});
  const CellColumns cell_columns(reader, selection, quantities, headings);
  headings.push_back({"value"});
  if (estimator.weighted()) headings.push_back({"log_weight"});

  RowWriter writer(out, format, headings);
  const std::uint64_t replicates = reader.contents().replicates;
  const std::vector<std::uint64_t> times = selection.times.list();
  std::vector<double> values;
  const auto write_rows = [&](const Quantity& quantity, Range paths, Cells cells) {
    estimator.read(quantity.array, quantity, paths, cells, values);
    const std::vector<double> weights =
        estimator.weighted() ? reader.read("outcome/log_weight", paths) : std::vector<double>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t row = i / cells.size(), path = paths.first + row;
      writer.text(quantity.name);
      scenario_columns.write(writer, path / replicates);
      writer.number(static_cast<double>(reader.contents().first_replicate + path % replicates));
      cell_columns.write(writer, quantity, cells[i % cells.size()]);
      writer.number(values[i] < 0 && quantity.whole ? NAN : values[i]);  // a count of -1 marks a failure
      if (!weights.empty()) writer.number(weights[row]);
    }
  };
  for (const Quantity& quantity : quantities) {
    const std::vector<std::uint64_t> elements = selection.elements(quantity);
    const std::uint64_t rows =
        exported_at_once / std::clamp<std::uint64_t>(elements.size() * times.size(), 1, exported_at_once);
    for_each_run(selection, estimator, replicates, rows, [&](Range paths) {
      for_each_cell_group(quantity, times, elements, exported_at_once,
                          [&](Cells cells) { write_rows(quantity, paths, cells); });
    });
  }
  writer.finish();
}

void export_outcomes(ResultReader& reader, const SelectionText& text, RowFormat format, std::FILE* out) {
  const ResultSelection selection(reader, text);
  const std::vector<Quantity> quantities = quantities_of(reader, selection, !text.names.empty(), Kind::stored);
  Estimator estimator(reader, selection);
  std::vector<RowWriter::Heading> headings;
  ScenarioColumns scenario_columns(reader, headings);
  headings.push_back({"replicate"});
  std::vector<std::vector<std::uint64_t>> elements;
  for (const Quantity& quantity : quantities)
    for (const std::uint64_t element : elements.emplace_back(selection.elements(quantity)))
      headings.push_back({selection.element_name(quantity, element), quantity.array.starts_with("outcome/")});

  RowWriter writer(out, format, headings);
  const std::uint64_t replicates = reader.contents().replicates;
  std::vector<std::vector<double>> values(quantities.size());
  for_each_run(selection, estimator, replicates, divide_up(exported_at_once, headings.size()), [&](Range paths) {
    for (std::size_t q = 0; q < quantities.size(); ++q)
      estimator.read(quantities[q].array, quantities[q], paths, elements[q], values[q]);
    for (std::uint64_t row = 0; row < paths.size(); ++row) {
      scenario_columns.write(writer, paths.first / replicates);
      writer.number(static_cast<double>(reader.contents().first_replicate + paths.first % replicates + row));
      for (std::size_t q = 0; q < quantities.size(); ++q)
        for (std::size_t e = 0; e < elements[q].size(); ++e) writer.number(values[q][row * elements[q].size() + e]);
    }
  });
  writer.finish();
}

void export_events(ResultReader& reader, const SelectionText& text, RowFormat format, std::FILE* out) {
  if (!reader.has("events/time"))
    throw InputError({reader.file()},
                     "it holds no events; run with --log-events, or get one replicate's with 'clockrace replay'");
  EventTable(reader, text).write(format, out);
}

}  // namespace clockrace
