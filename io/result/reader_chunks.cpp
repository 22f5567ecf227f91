#include <clockrace/io/result/reader_chunks.hpp>

#include <fmt/format.h>
#include <oneapi/tbb/parallel_for.h>

namespace clockrace {
namespace {

constexpr std::size_t chunks_at_once = 32, most_kept = 32;

// The wanted values of one chunk: those of the positions from the one numbered `run`, which go from `out` on.
struct ChunkJob {
  Range tile;
  std::size_t run = 0, out = 0;
  Bytes compressed;               // empty if `values` already holds them
  std::shared_ptr<Bytes> values;  // null if they are not to be kept
};

std::vector<ChunkJob> plan_jobs(const Column& column, std::span<const Range> positions) {
  std::vector<ChunkJob> jobs;
  std::size_t out = 0;
  std::uint64_t done = 0;
  for (std::size_t run = 0; run < positions.size(); ++run) {
    if (positions[run].first < done || positions[run].end < positions[run].first || positions[run].end > column.size)
      throw InputError(fmt::format("positions in '{}' must ascend, and be below {}", column.name, column.size));
    done = positions[run].end;
    for (Range left = positions[run]; !left.empty();) {
      if (jobs.empty() || left.first >= jobs.back().tile.end)
        jobs.push_back({column.chunks.tile(left.first), run, out});
      const Range held = overlap(left, jobs.back().tile);
      out += held.size();
      left.first = held.end;
    }
  }
  return jobs;
}

const Bytes& decoded(const Column& column, const ChunkJob& job) {
  if (job.compressed.empty()) return *job.values;
  thread_local Bytes scratch;
  Bytes& values = job.values ? *job.values : scratch;
  values.resize(column.chunks.size * width_of(column.type));
  if (!decode_chunk(job.compressed, column.chunks.size, width_of(column.type), {0, column.chunks.size}, values.data()))
    throw h5::Error(fmt::format("a chunk of /{} cannot be decompressed", column.name));
  return values;
}

template <class Stored, class Number>
void copy_as(const ChunkJob& job, const Bytes& bytes, std::span<const Range> positions, Number* out) {
  const Range tile = job.tile;
  const auto* values = reinterpret_cast<const Stored*>(bytes.data());
  out += job.out;
  for (std::size_t run = job.run; run < positions.size() && positions[run].first < tile.end; ++run) {
    const Range held = overlap(positions[run], tile);
    for (std::uint64_t at = held.first; at < held.end; ++at) *out++ = static_cast<Number>(values[at - tile.first]);
  }
}

template <class Number>
void unpack(const Column& column, const ChunkJob& job, std::span<const Range> positions, Number* out) {
  const Bytes& bytes = decoded(column, job);
  switch (column.type) {
    case Type::int8: return copy_as<std::int8_t>(job, bytes, positions, out);
    case Type::uint8: return copy_as<std::uint8_t>(job, bytes, positions, out);
    case Type::int32: return copy_as<std::int32_t>(job, bytes, positions, out);
    case Type::int64: return copy_as<std::int64_t>(job, bytes, positions, out);
    case Type::float64: return copy_as<double>(job, bytes, positions, out);
  }
}

}  // namespace

std::shared_ptr<Bytes> ChunkGatherer::kept(const Column& column, Range tile) {
  const auto same = [&](const KeptChunk& chunk) { return chunk.column == &column && chunk.tile == tile; };
  const auto found = std::find_if(kept_.begin(), kept_.end(), same);
  if (found == kept_.end()) return nullptr;
  kept_.splice(kept_.begin(), kept_, found);
  return found->values;
}

template <class Number>
void ChunkGatherer::gather(ColumnReader& reader, const Column& column, std::span<const Range> positions, Number* out) {
  std::vector<ChunkJob> jobs = plan_jobs(column, positions);
  for (std::size_t first = 0; first < jobs.size(); first += chunks_at_once) {
    const std::span<ChunkJob> some = std::span(jobs).subspan(first, std::min(chunks_at_once, jobs.size() - first));
    for (ChunkJob& job : some) {
      job.values = kept(column, job.tile);
      if (!job.values) job.compressed = reader.chunk(column, job.tile.first);
    }
    ChunkJob& last = some.back();
    const bool keep_last = !last.values && positions.back().end < last.tile.end;
    if (keep_last) last.values = std::make_shared<Bytes>();
    if (some.size() == 1)
      unpack(column, last, positions, out);
    else
      tbb::parallel_for(std::size_t{0}, some.size(), [&](std::size_t i) { unpack(column, some[i], positions, out); });
    if (keep_last) kept_.push_front({&column, last.tile, last.values});
    if (kept_.size() > most_kept) kept_.pop_back();
    for (ChunkJob& job : some) job = {};
  }
}

template void ChunkGatherer::gather(ColumnReader&, const Column&, std::span<const Range>, double*);
template void ChunkGatherer::gather(ColumnReader&, const Column&, std::span<const Range>, std::int64_t*);

}  // namespace clockrace
