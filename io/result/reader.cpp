#include <clockrace/io/result/reader.hpp>

#include <clockrace/io/result/file_store.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace clockrace {

ResultReader::ResultReader(const std::filesystem::path& path) : store_(open_file_store(path)) {}

std::vector<std::uint64_t> ResultReader::lengths(const std::string& name, const Slice& slice) {
  const ArrayShape& whole = shape(name);
  std::vector<std::uint64_t> lengths = whole.lengths;
  for (const auto& [axis, part] : slice) {
    const auto found = std::find(whole.axes.begin(), whole.axes.end(), axis);
    if (found == whole.axes.end())
      throw InputError({file()}, fmt::format("'{}' has no axis '{}'{}", name, axis, suggestion(axis, whole.axes)));
    std::uint64_t& length = lengths[found - whole.axes.begin()];
    if (part.first > part.end || part.end > length)
      throw InputError({file()}, fmt::format("the axis '{}' has length {}, so it has no part from {} to {}", axis,
                                             length, part.first, part.end));
    length = part.size();
  }
  return lengths;
}

std::vector<Range> ResultReader::positions(const std::string& name, const Slice& slice) {
  const std::vector<std::uint64_t> kept = lengths(name, slice);
  const ArrayShape& whole = shape(name);
  std::vector<Range> runs{{0, 1}};
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    const std::uint64_t length = whole.lengths[axis];
    const std::uint64_t first = slice.contains(whole.axes[axis]) ? slice.at(whole.axes[axis]).first : 0;
    std::vector<Range> finer;
    for (const Range& run : runs) {
      if (kept[axis] == length) finer.push_back({run.first * length, run.end * length});
      for (std::uint64_t outer = run.first; kept[axis] < length && outer < run.end; ++outer)
        finer.push_back({outer * length + first, outer * length + first + kept[axis]});
    }
    runs = std::move(finer);
  }
  return runs;
}

void ResultReader::read(const std::string& name, std::span<const Range> positions, double* out) {
  store_->read(name, positions, out);
  if (!shape(name).has_missing) return;
  std::size_t count = 0;
  for (const Range run : positions) count += run.size();
  std::replace(out, out + count, -1.0, std::numeric_limits<double>::quiet_NaN());
}

void ResultReader::read(const std::string& name, std::span<const Range> positions, std::int64_t* out) {
  store_->read(name, positions, out);
}

std::vector<double> ResultReader::read(const std::string& name, Range positions) {
  std::vector<double> values(positions.size());
  read(name, {&positions, 1}, values.data());
  return values;
}

}  // namespace clockrace
