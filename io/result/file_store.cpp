#include <clockrace/io/result/file_store.hpp>

#include <clockrace/io/result/metadata.hpp>
#include <clockrace/io/result/reader_chunks.hpp>
#include <clockrace/runtime/model/dates.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <array>

namespace clockrace {
namespace {

constexpr std::uint64_t largest_chunk = 1 << 23;  // in values; far above any that is written

// The datasets of a group, or its groups, in the order of their creation.
template <H5I_type_t kind = H5I_DATASET>
std::vector<std::string> list_group(hid_t file, const std::string& group) {
  std::vector<std::string> names;
  if (group != "/" && !h5::exists(file, group)) return names;
  const auto add = [](hid_t parent, const char* name, const H5L_info_t*, void* out) -> herr_t {
    const hid_t object = H5Oopen(parent, name, H5P_DEFAULT);
    if (object < 0) return -1;
    if (H5Iget_type(object) == kind) static_cast<std::vector<std::string>*>(out)->emplace_back(name);
    return H5Oclose(object);
  };
  h5::check(
      H5Literate_by_name(file, group.c_str(), H5_INDEX_CRT_ORDER, H5_ITER_INC, nullptr, add, &names, H5P_DEFAULT));
  return names;
}

std::vector<std::string> axes_of(hid_t dataset, const std::string& name, std::size_t rank) {
  if (h5::check(H5DSis_scale(dataset))) return {name};
  if (name.starts_with("events/")) return {"event"};
  std::vector<std::string> axes(rank);
  const auto scale_name = [](hid_t, unsigned, hid_t scale, void* out) -> herr_t {
    std::array<char, 1024> text{};
    if (H5DSget_scale_name(scale, text.data(), text.size()) < 0) return -1;
    *static_cast<std::string*>(out) = text.data();
    return 1;
  };
  for (unsigned axis = 0; axis < rank; ++axis)
    h5::check(H5DSiterate_scales(dataset, axis, nullptr, scale_name, &axes[axis]));
  return axes;
}

// The dataset as the writer described it.
Column column_of(hid_t dataset, const std::string& name, const std::vector<std::uint64_t>& shape) {
  const auto rewritten = [&] { return h5::Error(fmt::format("/{} is not stored as clockrace stores numbers", name)); };
  const h5::Handle stored(H5Dget_type(dataset)), properties(H5Dget_create_plist(dataset));
  constexpr std::array types{Type::int8, Type::uint8, Type::int32, Type::int64, Type::float64};
  const auto type =
      std::find_if(types.begin(), types.end(), [&](Type t) { return H5Tequal(stored, hdf5_type(t)) > 0; });
  if (type == types.end() || shape.empty() || H5Pget_nfilters(properties) != 3) throw rewritten();

  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  h5::check(H5Pget_chunk(properties, H5S_MAX_RANK, chunk.data()));
  std::size_t axis = shape.size() - 1;
  std::uint64_t inner = 1;
  while (axis > 0 && chunk[axis] == shape[axis]) inner *= shape[axis--];
  const bool consecutive = std::all_of(chunk.begin(), chunk.begin() + axis, [](hsize_t extent) { return extent == 1; });
  if (!consecutive || chunk[axis] * inner > largest_chunk) throw rewritten();
  Column column(name, *type, {}, shape);
  column.chunks = {std::max<std::uint64_t>(shape[axis] * inner, 1), chunk[axis] * inner, axis, chunk[axis]};
  return column;
}

class FileStore final : public ResultStore {
  template <class Read>
  auto guarded(Read read) -> decltype(read()) {
    const h5::Lock lock;
    try {
      return read();
    } catch (const h5::Error& error) {
      throw InputError({name}, fmt::format("this is not a whole clockrace result: {}", error.what()));
    }
  }

 public:
  explicit FileStore(const std::filesystem::path& path) {
    name = path.string();
    if (!std::filesystem::is_regular_file(path)) throw InputError({name}, "there is no such file");
    guarded([&] {
      reader_.emplace(path);
      check_kind();
      read_contents();
    });
  }

  bool has(const std::string& array) override {
    return guarded([&] { return h5::exists(reader_->file(), array); });
  }
  const ArrayShape& shape(const std::string& array) override {
    return *guarded([&] { return &find_shape(array); });
  }
  const std::vector<std::string>& labels(const std::string& array) override {
    return *guarded([&] { return &find_labels(array); });
  }
  Provenance provenance() override {
    return guarded([&] { return read_provenance(*reader_); });
  }
  void read(const std::string& array, std::span<const Range> positions, double* out) override {
    guarded([&] { gather(array, positions, out); });
  }
  void read(const std::string& array, std::span<const Range> positions, std::int64_t* out) override {
    guarded([&] { gather(array, positions, out); });
  }

 private:
  const ArrayShape& find_shape(const std::string& array) {
    if (const auto known = shapes_.find(array); known != shapes_.end()) return known->second;
    if (array.empty() || !h5::exists(reader_->file(), array))
      throw InputError({name}, fmt::format("there is no array '{}'{}", array, suggestion(array, contents.sampled)));
    const h5::Handle dataset = h5::open_dataset(reader_->file(), array);
    ArrayShape shape{{}, h5::shape_of(dataset), H5Tget_class(h5::Handle(H5Dget_type(dataset))) == H5T_INTEGER};
    shape.share = h5::has_attribute(dataset, "share");
    shape.of_counts = h5::has_attribute(dataset, "of_counts");
    shape.has_missing = h5::has_attribute(dataset, "_FillValue");
    shape.axes = axes_of(dataset, array, shape.lengths.size());
    return shapes_[array] = std::move(shape);
  }

  const std::vector<std::string>& find_labels(const std::string& array) {
    if (const auto known = labels_.find(array); known != labels_.end()) return known->second;
    std::vector<std::string> texts;
    if (!shape(array).whole)
      texts = h5::read_strings(reader_->file(), array);
    else
      for (const std::int64_t number : read_all<std::int64_t>(array)) texts.push_back(std::to_string(number));
    return labels_[array] = std::move(texts);
  }

  template <class Number>
  void gather(const std::string& array, std::span<const Range> positions, Number* out) {
    const Column& stored = column(array);
    if (std::is_integral_v<Number> && stored.type == Type::float64)
      throw InputError({name}, fmt::format("'{}' does not hold whole numbers", array));
    gatherer_.gather(*reader_, stored, positions, out);
  }

  void check_kind() {
    const hid_t file = reader_->file();
    if (!h5::has_attribute(file, "format_version")) throw h5::Error("clockrace did not write it");
    if (const std::uint64_t version = h5::number_attribute(file, "format_version"); version > format_version)
      throw InputError({name}, fmt::format("its format, version {}, is newer than this program's, {}; update clockrace",
                                           version, format_version));
    const Identity identity = read_identity(file);
    if (identity.shard.count > 0)
      throw InputError({name}, "this is one shard of a study; join them with 'clockrace merge'");
    if (!h5::has_attribute(file, "method"))
      throw InputError({name}, "this is part of an unfinished run; go on with --resume");
    contents.seed = identity.seed;
  }

  void read_contents() {
    const hid_t file = reader_->file();
    contents.version = h5::text_attribute(file, "clockrace_version");
    contents.method = h5::text_attribute(file, "method");
    contents.instruction_set = h5::text_attribute(file, "instruction_set");
    contents.command = h5::text_attribute(file, "command_line");
    contents.approximate = h5::number_attribute(file, "approximate") != 0;
    contents.summary_only = h5::number_attribute(file, "summary_only") != 0;
    contents.scenarios = column("scenario").size;
    contents.replicates = column("replicate").size;
    contents.first_scenario = first_number("scenario");
    contents.first_replicate = first_number("replicate");
    contents.times = read_all<double>("time");
    contents.outcomes = list_group(file, "outcome");
    // A model without tallies or data may have arrays of those names.
    const std::vector<std::string> groups = list_group<H5I_GROUP>(file, "/");
    if (std::ranges::count(groups, "tally") > 0) contents.tallies = list_group<H5I_GROUP>(file, "tally");
    if (std::ranges::count(groups, "data") > 0) contents.data = list_group(file, "data");
    std::erase(contents.data, "time");
    std::erase(contents.data, "held-out");
    if (h5::has_attribute(file, "fit_method")) contents.fit = h5::text_attribute(file, "fit_method");
    if (h5::has_attribute(file, "start")) contents.start = parse_date(h5::text_attribute(file, "start"), {name});
    if (h5::has_attribute(file, "sobol_points")) contents.sobol_points = h5::number_attribute(file, "sobol_points");
    if (contents.summary_only) contents.sampled = list_group(file, "summary/mean");
    for (const std::string& array : list_group(file, "/")) {
      const std::vector<std::string>& axes = shape(array).axes;
      if (array == "scenario" || axes.empty() || axes[0] != "scenario") continue;
      const bool timed = axes.size() > 2 && axes[2] == "time";
      (axes.size() == 1 ? contents.swept : timed ? contents.sampled : contents.drawn).push_back(array);
    }
  }

  std::uint64_t first_number(const std::string& axis) {
    const Range first{0, 1};
    std::int64_t number = 0;
    read(axis, {&first, 1}, &number);
    return static_cast<std::uint64_t>(number);
  }

  const Column& column(const std::string& array) {
    if (const auto known = columns_.find(array); known != columns_.end()) return known->second;
    const std::vector<std::uint64_t>& lengths = shape(array).lengths;
    return columns_.emplace(array, column_of(h5::open_dataset(reader_->file(), array), array, lengths)).first->second;
  }

  template <class Number>
  std::vector<Number> read_all(const std::string& array) {
    const Range all{0, column(array).size};
    std::vector<Number> values(all.size());
    read(array, {&all, 1}, values.data());
    return values;
  }

  std::optional<ColumnReader> reader_;
  std::map<std::string, ArrayShape> shapes_;
  std::map<std::string, Column> columns_;
  std::map<std::string, std::vector<std::string>> labels_;
  ChunkGatherer gatherer_;
};

}  // namespace

std::unique_ptr<ResultStore> open_file_store(const std::filesystem::path& path) {
  return std::make_unique<FileStore>(path);
}

}  // namespace clockrace
