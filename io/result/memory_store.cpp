#include <clockrace/io/result/memory_store.hpp>

#include <clockrace/io/result/columns.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

template <class Stored, class Number>
void copy_as(const std::uint8_t* bytes, std::span<const Range> positions, Number* out) {
  const auto* values = reinterpret_cast<const Stored*>(bytes);
  for (const Range run : positions)
    out = std::transform(values + run.first, values + run.end, out, [](Stored x) { return static_cast<Number>(x); });
}

// What follows the group's name in that of an array which is directly in it.
std::optional<std::string> name_in(std::string_view group, const std::string& array) {
  if (!array.starts_with(group) || array.find('/', group.size()) != array.npos) return std::nullopt;
  return array.substr(group.size());
}

class MemoryStore final : public ResultStore {
 public:
  MemoryStore(const StudyRecord& record, const std::vector<ArrayView>& arrays) : record_(record) {
    name = "<result>";
    for (const auto& [column, bytes] : arrays) {
      ArrayShape shape{column.dimensions, column.shape, column.type != Type::float64};
      shape.has_missing = column.type == Type::int64 && column.rows == detail::Rows::paths;
      if (column.rows == detail::Rows::events) shape.axes = {"event"};
      entries_[column.name] = {std::move(shape), column.type, bytes};
      if (const auto outcome = name_in("outcome/", column.name)) contents.outcomes.push_back(*outcome);
    }
    add_coordinates();
    describe();
  }

  bool has(const std::string& array) override {
    const auto next = entries_.lower_bound(array + "/");
    return entries_.contains(array) || (next != entries_.end() && next->first.starts_with(array + "/"));
  }
  const ArrayShape& shape(const std::string& array) override { return entry(array).shape; }
  const std::vector<std::string>& labels(const std::string& array) override { return entry(array).labels; }
  Provenance provenance() override { return record_.provenance; }
  void read(const std::string& array, std::span<const Range> positions, double* out) override {
    copy(array, positions, out);
  }
  void read(const std::string& array, std::span<const Range> positions, std::int64_t* out) override {
    copy(array, positions, out);
  }

 private:
  struct Entry {
    ArrayShape shape;
    Type type = Type::float64;
    const std::uint8_t* bytes = nullptr;
    std::vector<std::string> labels;
  };

  const Entry& entry(const std::string& array) const {
    if (const auto found = entries_.find(array); found != entries_.end()) return found->second;
    throw InputError({name}, fmt::format("there is no array '{}'{}", array, suggestion(array, contents.sampled)));
  }

  template <class Number>
  void copy(const std::string& array, std::span<const Range> positions, Number* out) const {
    const Entry& own = entry(array);
    if (!own.bytes) throw InputError({name}, fmt::format("'{}' holds labels, not numbers", array));
    switch (own.type) {
      case Type::int8: return copy_as<std::int8_t>(own.bytes, positions, out);
      case Type::uint8: return copy_as<std::uint8_t>(own.bytes, positions, out);
      case Type::int32: return copy_as<std::int32_t>(own.bytes, positions, out);
      case Type::int64: return copy_as<std::int64_t>(own.bytes, positions, out);
      case Type::float64: return copy_as<double>(own.bytes, positions, out);
    }
  }

  void add_numbers(const std::string& array, const std::string& axis, const std::vector<double>& values) {
    entries_[array] = {{{axis}, {values.size()}}, Type::float64, reinterpret_cast<const std::uint8_t*>(values.data())};
  }
  void add_labels(const std::string& array, const std::vector<std::string>& labels) {
    entries_[array] = {.shape = {{array}, {labels.size()}}, .labels = labels};
  }

  void add_coordinates() {
    const ResultLayout& layout = record_.layout;
    add_numbers("time", "time", layout.times);
    for (const SweptParameter& swept : layout.swept) add_numbers(swept.name, "scenario", swept.values);
    const ResultColumns columns(layout, record_.summary_only, record_.log_events);
    for (const SetDimension& set : columns.sets()) {
      const Axis& axis = layout.axes[set.axis];
      std::vector<std::string> labels = axis.labels;
      while (labels.size() < axis.size) labels.push_back(std::to_string(axis.first + std::ssize(labels)));
      add_labels(set.name, labels);
    }
    for (const FixedArray& array : layout.arrays)
      if (!array.texts.empty()) add_labels(array.name, array.texts);
    if (!record_.log_events) return;
    const FamilyTexts families = family_texts(layout);
    add_labels("events/family", families.names);
    add_labels("events/family_sets", families.sets);
    if (!layout.id_columns.empty()) add_labels(id_column_names, layout.id_columns);
  }

  void describe() {
    const ResultLayout& layout = record_.layout;
    contents.scenarios = layout.scenarios;
    contents.replicates = layout.replicates;
    contents.times = layout.times;
    contents.fit = layout.fit;
    contents.seed = record_.seed;
    contents.version = record_.version;
    contents.method = layout.method;
    contents.instruction_set = record_.instruction_set;
    contents.command = record_.provenance.command;
    contents.approximate = layout.approximate;
    contents.summary_only = record_.summary_only;
    contents.start = layout.start;
    contents.sobol_points = layout.sobol_points;
    for (const Variable& path : layout.paths) {
      const auto stored = entries_.find(record_.summary_only ? "summary/mean/" + path.name : path.name);
      if (stored == entries_.end() || !name_in("", path.name)) continue;
      contents.sampled.push_back(path.name);
      stored->second.shape.share = path.share;
      stored->second.shape.of_counts = path.whole && record_.summary_only;
    }
    for (const Variable& extra : layout.extras) {
      entries_.at(extra.name).shape.share = extra.share;
      if (name_in("", extra.name)) contents.drawn.push_back(extra.name);
    }
    for (const SweptParameter& swept : layout.swept) contents.swept.push_back(swept.name);
    for (const Variable& tally : layout.tallies) contents.tallies.push_back(tally.name);
    for (const FixedArray& array : layout.arrays)
      if (const auto observed = name_in("data/", array.name); observed && observed != "time" && observed != "held-out")
        contents.data.push_back(*observed);
  }

  const StudyRecord& record_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

std::vector<ArrayView> views_of(const RunReport& report) {
  std::vector<ArrayView> views;
  for (const Array& array : report.arrays) views.push_back({array.column, array.bytes.get()});
  return views;
}

ResultReader read_in_memory(const StudyRecord& record, const std::vector<ArrayView>& arrays) {
  return ResultReader(std::make_unique<MemoryStore>(record, arrays));
}

}  // namespace clockrace
