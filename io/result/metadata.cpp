#include <clockrace/io/result/metadata.hpp>

#include <clockrace/io/result/dimension_scales.hpp>
#include <clockrace/io/result/histogram_arrays.hpp>
#include <clockrace/runtime/model/dates.hpp>

#include <numeric>

namespace clockrace {
namespace {

// No name in a model has a hyphen.
const std::string source_group = "model-source/";

using Settings = std::vector<std::pair<std::string, std::string>>;

class MetadataWriter {
 public:
  MetadataWriter(ColumnWriter& writer, const StudyRecord& record)
      : writer_(writer), record_(record), layout_(record.layout), file_(writer.file()), scales_(file_) {}

  void write(const ResultColumns& columns, const Histograms& histograms, Range paths, bool is_shard) {
    write_attributes();
    write_study_axes(paths);
    for (const SetDimension& set : columns.sets()) write_set(set.name, layout_.axes[set.axis]);
    if (record_.log_events) write_transitions();
    if (!is_shard && !record_.provenance.files.main.empty()) write_source();
    for (const Column& column : columns.all()) name_axes(column);
    if (!is_shard) write_histograms(columns, histograms);
    if (!is_shard) write_fixed_arrays(columns);
    scales_.attach();
    mark_kinds();
    if (layout_.start) date_times(is_shard);
  }

 private:
  // What summaries need to know of the variables, and cannot see from their types.
  void mark_kinds() {
    for (const Variable& extra : layout_.extras)
      if (extra.share) h5::write_attribute(h5::open_dataset(file_, extra.name), "share", std::uint64_t{1});
    if (record_.summary_only && !has_summary(layout_)) return;
    const std::string group = record_.summary_only ? "summary/mean/" : "";
    for (const Variable& variable : layout_.paths) {
      const auto mark = [&](const char* kind) {
        h5::write_attribute(h5::open_dataset(file_, group + variable.name), kind, std::uint64_t{1});
      };
      if (variable.share) mark("share");
      if (variable.whole && record_.summary_only) mark("of_counts");
    }
  }

  // By the CF conventions.
  void date_times(bool is_shard) {
    h5::write_attribute(file_, "start", date_text(*layout_.start));
    std::vector<std::string> names{"time"};
    if (!is_shard && std::ranges::count(layout_.arrays, "data/time", &FixedArray::name) > 0)
      names.emplace_back("data/time");
    for (const std::string& name : names) {
      const h5::Handle times = h5::open_dataset(file_, name);
      h5::write_attribute(times, "units", "days since " + date_text(*layout_.start));
      h5::write_attribute(times, "calendar", std::string("proleptic_gregorian"));
    }
  }

  void name_axes(const Column& column) { scales_.use(writer_.dataset(column), column.name, column.dimensions); }

  void write_attributes() {
    h5::write_attribute(file_, "method", layout_.method);
    h5::write_attribute(file_, "approximate", layout_.approximate);
    h5::write_attribute(file_, "instruction_set", record_.instruction_set);
    h5::write_attribute(file_, "command_line", record_.provenance.command);
    h5::write_attribute(file_, "summary_only", record_.summary_only);
    if (!layout_.fit.empty()) h5::write_attribute(file_, "fit_method", layout_.fit);
    if (layout_.sobol_points > 0) h5::write_attribute(file_, "sobol_points", layout_.sobol_points);
    h5::write_attribute(file_, "extension_fingerprint", extension_fingerprint(record_));
  }

  void write_study_axes(Range paths) {
    const std::uint64_t replicates = layout_.replicates;
    const Range scenarios{paths.first / replicates, divide_up(paths.end, replicates)};
    const std::uint64_t skipped = scenarios.first * replicates;
    write_counting("scenario", layout_.scenarios, scenarios, static_cast<std::int64_t>(layout_.first_scenario));
    write_counting("replicate", replicates,
                   scenarios.size() == 1 ? Range{paths.first - skipped, paths.end - skipped} : Range{0, replicates},
                   static_cast<std::int64_t>(layout_.first_replicate));
    write_numbers("time", "time", layout_.times, {0, layout_.times.size()});
    for (const SweptParameter& swept : layout_.swept) write_numbers(swept.name, "scenario", swept.values, scenarios);
  }

  void write_set(const std::string& name, const Axis& axis) {
    if (axis.labels.empty()) return write_counting(name, axis.size, {0, axis.size}, axis.first);
    write_texts(name, name, axis.labels);
  }

  // A coordinate that counts from `origin`, of which only the part `written` is.
  void write_counting(const std::string& name, std::uint64_t size, Range written, std::int64_t origin = 0) {
    constexpr std::uint64_t chunk_values = 1 << 15;
    const Column& column = writer_.adopt({name, Type::int64, {name}, {size}, chunk_values});
    std::vector<std::int64_t> numbers;
    column.chunks.for_each_piece(written, [&](Range held) {
      numbers.resize(held.size());
      std::iota(numbers.begin(), numbers.end(), origin + static_cast<std::int64_t>(held.first));
      writer_.put({column, held.first, {numbers.data(), numbers.size()}});
    });
    name_axes(column);
  }

  void write_numbers(const std::string& name, const std::string& dimension, const std::vector<double>& numbers,
                     Range written) {
    const Column& column = writer_.adopt({name, Type::float64, {dimension}, {numbers.size()}});
    writer_.put({column, written.first, {numbers.data() + written.first, written.size()}});
    name_axes(column);
  }

  void write_texts(const std::string& name, const std::string& dimension, const std::vector<std::string>& texts) {
    scales_.use(h5::write_strings(file_, name, texts), name, {dimension});
  }

  void write_whole(Column array, const Values& values) {
    const Column& column = writer_.adopt(std::move(array));
    writer_.put({column, 0, values});
    name_axes(column);
  }

  void write_histograms(const ResultColumns& columns, const Histograms& histograms) {
    for_each_histogram_array(layout_, columns, histograms, std::bind_front(&MetadataWriter::write_whole, this));
  }

  void write_fixed_arrays(const ResultColumns& columns) {
    for (const FixedArray& array : layout_.arrays) {
      if (array.texts.empty()) {
        write_whole(columns.column_of(array), values_of(array));
      } else {
        write_texts(array.name, array.dimensions[0], array.texts);
      }
    }
  }

  void write_transitions() {
    const auto [names, sets] = family_texts(layout_);
    write_texts("events/family", "events/family", names);
    write_texts("events/family_sets", "events/family", sets);
    if (!layout_.id_columns.empty()) write_texts(id_column_names, id_column_names, layout_.id_columns);
  }

  void write_source() {
    const Provenance& provenance = record_.provenance;
    std::vector<std::string> names;
    std::vector<std::int64_t> sizes;
    for (const auto& [name, text] : provenance.files.contents) {
      names.push_back(name);
      sizes.push_back(static_cast<std::int64_t>(text.size()));
    }
    const std::string file = source_group + "file";
    write_texts(file, file, names);
    const Column& size = writer_.adopt({source_group + "size", Type::int64, {file}, {sizes.size()}});
    writer_.put({size, 0, {sizes.data(), sizes.size()}});
    name_axes(size);

    const auto total = static_cast<std::uint64_t>(std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}));
    const Column& all = writer_.adopt({source_group + "text", Type::uint8, {source_group + "byte"}, {total}});
    std::uint64_t first = 0;
    for (const auto& [name, text] : provenance.files.contents) {
      writer_.put({all, first, {text.data(), text.size(), 1}});
      first += text.size();
    }
    name_axes(all);

    h5::write_attribute(file_, "model", provenance.files.main);
    write_settings(source_group + "set", provenance.overrides.parameters);
    write_settings(source_group + "run", provenance.overrides.run);
  }

  void write_settings(const std::string& name, const Settings& settings) {
    std::vector<std::string> lines;
    for (const auto& [key, value] : settings) lines.push_back(key + "=" + value);
    if (!lines.empty()) write_texts(name, name, lines);
  }

  ColumnWriter& writer_;
  const StudyRecord& record_;
  const ResultLayout& layout_;
  hid_t file_;
  DimensionScales scales_;
};

Settings read_settings(hid_t file, const std::string& name) {
  Settings settings;
  if (!h5::exists(file, name)) return settings;
  for (const std::string& line : h5::read_strings(file, name)) {
    const std::size_t sign = line.find('=');
    settings.emplace_back(line.substr(0, sign), line.substr(sign + 1));
  }
  return settings;
}

}  // namespace

void write_identity(hid_t file, const Identity& identity) {
  h5::write_attribute(file, "format_version", format_version);
  h5::write_attribute(file, "clockrace_version", program_version());
  h5::write_attribute(file, "seed", identity.seed);
  h5::write_attribute(file, "fingerprint", identity.fingerprint);
  if (identity.shard.count == 0) return;
  h5::write_attribute(file, "shard", identity.shard.index);
  h5::write_attribute(file, "shards", identity.shard.count);
}

Identity read_identity(hid_t file) {
  if (!h5::has_attribute(file, "fingerprint")) throw h5::Error("clockrace did not write it");
  Identity identity{h5::number_attribute(file, "fingerprint"), h5::number_attribute(file, "seed")};
  if (h5::has_attribute(file, "shard"))
    identity.shard = {h5::number_attribute(file, "shard"), h5::number_attribute(file, "shards")};
  return identity;
}

void write_metadata(ColumnWriter& writer, const StudyRecord& record, const ResultColumns& columns,
                    const Histograms& histograms, Range paths, bool is_shard) {
  MetadataWriter(writer, record).write(columns, histograms, paths, is_shard);
}

void mark_missing(ColumnWriter& writer, const ResultColumns& columns, bool is_shard) {
  constexpr std::int64_t missing = -1;  // its first byte is an int8's -1
  for (const Column& column : is_shard ? std::span(columns.all()) : columns.variables())
    if (column.type != Type::float64 && column.rows != detail::Rows::events)
      h5::write_attribute(writer.dataset(column), "_FillValue", hdf5_type(column.type), &missing, 1);
}

Provenance read_provenance(ColumnReader& reader) {
  const hid_t file = reader.file();
  Provenance provenance;
  provenance.command = h5::text_attribute(file, "command_line");
  if (!h5::has_attribute(file, "model")) return provenance;
  provenance.files.main = h5::text_attribute(file, "model");
  provenance.overrides = {read_settings(file, source_group + "set"), read_settings(file, source_group + "run")};

  const std::vector<std::string> names = h5::read_strings(file, source_group + "file");
  std::vector<std::uint64_t> sizes(names.size());
  reader.read({source_group + "size", Type::int64, {}, {sizes.size()}}, {0, sizes.size()}, sizes.data());
  const Bytes text = read_bytes(reader, source_group + "text");
  std::span<const std::uint8_t> left = text;
  for (std::size_t f = 0; f < names.size(); ++f) {
    if (sizes[f] > left.size()) throw h5::Error("the model's text ends early");
    provenance.files.contents[names[f]].assign(left.begin(), left.begin() + sizes[f]);
    left = left.subspan(sizes[f]);
  }
  return provenance;
}

void write_bytes(ColumnWriter& writer, const std::string& name, const Bytes& bytes) {
  writer.put({writer.adopt({name, Type::uint8, {}, {bytes.size()}}), 0, {bytes.data(), bytes.size(), 1}});
}

Bytes read_bytes(ColumnReader& reader, const std::string& name) {
  Bytes bytes(h5::shape_of(h5::open_dataset(reader.file(), name)).at(0));
  reader.read({name, Type::uint8, {}, {bytes.size()}}, {0, bytes.size()}, bytes.data());
  return bytes;
}

}  // namespace clockrace
