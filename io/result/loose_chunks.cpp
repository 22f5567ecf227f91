#include <clockrace/io/result/loose_chunks.hpp>

#include <clockrace/components/error.hpp>

#include <fstream>

namespace clockrace {
namespace fs = std::filesystem;
namespace {

bool before(const ChunkPlace& a, const ChunkPlace& b) {
  return std::tie(a.column, a.first) < std::tie(b.column, b.first);
}

template <class Item>
void read_items(const fs::path& path, std::uint64_t address, std::uint64_t count, std::vector<Item>& items) {
  const auto cut_short = [&] { return RunError(path.filename().string() + " is missing or truncated"); };
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file || count > static_cast<std::uint64_t>(file.tellg()) / sizeof(Item)) throw cut_short();
  items.resize(count);
  file.seekg(static_cast<std::streamoff>(address));
  if (!file.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(count * sizeof(Item))))
    throw cut_short();
}

}  // namespace

fs::path chunks_path(fs::path part) { return part.replace_extension(".chunks"); }
fs::path places_path(fs::path part) { return part.replace_extension(".places"); }

void trim_chunks(const fs::path& part) {
  std::ifstream places(places_path(part), std::ios::binary);
  std::uint64_t end = 0;
  for (ChunkPlace place; places.read(reinterpret_cast<char*>(&place), sizeof place);)
    end = std::max(end, place.address + place.size);
  std::error_code missing;
  if (places.eof() && end < fs::file_size(chunks_path(part), missing)) fs::resize_file(chunks_path(part), end, missing);
}

LooseChunks::LooseChunks(const fs::path& part, std::uint64_t count) : chunks_(chunks_path(part)) {
  read_items(places_path(part), 0, count, places_);
  std::sort(places_.begin(), places_.end(), before);
}

bool LooseChunks::read(const Column& column, std::uint64_t first, Bytes& chunk) const {
  const auto [found, end] = std::equal_range(places_.begin(), places_.end(), ChunkPlace{column.number, first}, before);
  if (found == end) return false;
  if (found + 1 != end) throw RunError("a chunk of /" + column.name + " has two places");
  read_items(chunks_, found->address, found->size, chunk);
  return true;
}

}  // namespace clockrace
