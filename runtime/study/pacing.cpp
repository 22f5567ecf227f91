#include <clockrace/runtime/study/pacing.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/runtime/model/memory_limit.hpp>
#include <clockrace/runtime/study/summary.hpp>

#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <bit>

namespace clockrace {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr double brief_seconds = 0.1;      // long enough to hide a block's overhead
constexpr std::uint64_t rounds = 8;        // of the lanes, so that few stand idle at the end of a block
constexpr double growth = 4;               // from one block to the next, in case the last was unusually quick
constexpr double log_bytes = 4 << 20;      // for a block's event logs, or four times that to fill the lanes
constexpr std::uint64_t block_copies = 8;  // blocks in flight, their summaries and their chunks, for each thread
constexpr std::uint64_t least_copies = 3;  // a path, its chunks, and those of the last path

template <class Number>
std::size_t bytes_of(const std::vector<Number>& column) {
  return column.size() * sizeof(Number);
}

// In paths: a mean and a sum of squares for each level of the summary's tree, and the summary and its extremes.
std::uint64_t summary_copies(const ResultLayout& layout) {
  return has_summary(layout) ? 2 * (std::bit_width(layout.replicates) + 3) : 0;
}

std::uint64_t room_for_paths(const ResultLayout& layout) {
  const std::uint64_t room = memory_limit() / path_bytes(layout);
  return room - std::min(room, summary_copies(layout));
}

}  // namespace

std::uint64_t path_bytes(const ResultLayout& layout) {
  std::uint64_t values = 3;
  for (const Variable& variable : layout.paths) values += variable.elements * layout.times.size();
  for (const Variable& variable : layout.extras) values += variable.elements;
  for (const Variable& tally : layout.tallies) values += tally.elements * tally_statistics.size();
  return values * sizeof(double);
}

std::uint64_t cached_paths(const ResultLayout& layout) {
  // Each variable's share of a block is a chunk, which costs as much to begin as 16 KiB do to compress.
  const std::uint64_t budget = std::clamp<std::uint64_t>(layout.paths.size() * (32 << 10), 8 * mebibyte, 64 * mebibyte);
  return std::clamp<std::uint64_t>(budget / path_bytes(layout), 1, 1 << 15);
}

unsigned study_threads(const ResultLayout& layout, unsigned requested) {
  const std::uint64_t room = room_for_paths(layout), each = divide_up(path_bytes(layout), mebibyte);
  if (room < least_copies)
    throw InputError(
        fmt::format("one replicate's samples take {} MiB, so the run needs {} MiB, and this process may use {} MiB of "
                    "memory; record fewer variables or fewer times",
                    each, each * (summary_copies(layout) + least_copies), memory_limit() / mebibyte));
  const std::uint64_t threads = requested ? requested : tbb::this_task_arena::max_concurrency();
  const std::uint64_t paths = layout.scenarios * layout.replicates;
  const std::uint64_t block = std::min(cached_paths(layout), divide_up(paths, threads));
  return std::max<std::uint64_t>(1, std::min({threads, room / (block_copies * block), paths}));
}

Pacer::Pacer(const Simulator& simulator, double longest_seconds, bool log_events, unsigned threads)
    : lanes_(simulator.lanes()), full_(lanes_ > 1 ? rounds * lanes_ : 1), longest_seconds_(longest_seconds) {
  // Full lanes are worth more memory than the cache has.
  const std::uint64_t bytes = path_bytes(simulator.layout());
  most_ = std::max({cached_paths(simulator.layout()), std::min(full_, 32 * mebibyte / bytes),
                    std::min(lanes_, 128 * mebibyte / bytes)});
  most_ = std::clamp<std::uint64_t>(room_for_paths(simulator.layout()) / (block_copies * threads), 1, most_);
  wanted_ = log_events ? 1 : std::min(lanes_, most_);
}

void Pacer::record(const ResultBlock& block, double seconds) {
  const auto paths = static_cast<double>(block.count);
  const double rate = paths / std::max(seconds, 1e-9);
  const double brief = rate * std::min(brief_seconds, longest_seconds_);
  double wanted = std::max({brief, std::min<double>(full_, rate * longest_seconds_), static_cast<double>(lanes_)});
  wanted = std::min({wanted, growth * std::max<double>(paths, wanted_), static_cast<double>(most_)});

  double logged = 0;
  for (const EventLog& log : block.logs) {
    logged += static_cast<double>(bytes_of(log.time) + bytes_of(log.transition) + bytes_of(log.instance) +
                                  bytes_of(log.token));
    for (const std::vector<EventLog::Id>& column : log.ids) logged += static_cast<double>(bytes_of(column));
  }
  if (logged > 0) {
    const double fitting = paths * log_bytes / logged;
    wanted = std::min(wanted, std::max(fitting, std::min<double>(lanes_, 4 * fitting)));
  }

  const auto whole = static_cast<std::uint64_t>(std::max(wanted, 1.0));
  wanted_ = whole > lanes_ ? whole / lanes_ * lanes_ : whole;
}

}  // namespace clockrace
