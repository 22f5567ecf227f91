#include <clockrace/io/result/chunk_codec.hpp>

#include <clockrace/io/result/byte_planes.hpp>
#include <clockrace/io/result/zlib_stream.hpp>

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>
#include <memory>

namespace clockrace {
namespace {

constexpr std::size_t checksum_bytes = 4;

// Memory that only grows, and is not touched until it is used.
template <class Item>
class Scratch {
 public:
  Item* reserve(std::size_t size) {
    if (size_ < size) items_ = std::make_unique_for_overwrite<Item[]>(size);
    size_ = std::max(size_, size);
    return items_.get();
  }

 private:
  std::unique_ptr<Item[]> items_;
  std::size_t size_ = 0;
};

// The quick way will do for a plane if it leaves little, or at most half as much again as the thorough way last did.
class PlaneJudge {
 public:
  PlaneJudge(detail::CodecMemory& memory, std::size_t plane, std::size_t size)
      : thorough_size_(memory.thorough_size[plane]) {
    constexpr std::size_t trifle = 512, small_share = 16, trial_period = 32;
    const std::uint32_t uses = std::atomic_ref(memory.quick_uses[plane]).fetch_add(1) + 1;
    const bool trial = uses % trial_period == 0;
    allowed_ = std::max({trifle, size / small_share, trial ? 0 : std::size_t{thorough_size_.load()} * 3 / 2});
    if (memory.effort == detail::CodecMemory::Effort::quick) allowed_ = std::numeric_limits<std::size_t>::max();
    if (memory.effort == detail::CodecMemory::Effort::thorough) allowed_ = 0;
  }

  bool accepts(std::size_t bytes) const { return bytes < allowed_; }
  void remember(std::size_t bytes) { thorough_size_ = static_cast<std::uint32_t>(bytes); }

 private:
  std::atomic_ref<std::uint32_t> thorough_size_;
  std::size_t allowed_;
};

// Compresses a chunk plane by plane, since the bytes of one plane are alike and those of two are not.
class Encoder {
 public:
  std::span<const std::uint8_t> encode(const Values& values, std::size_t size, detail::CodecMemory& memory) {
    const std::size_t held = values.in_runs() ? values.runs.ends.size() * values.row_values() : values.count;
    std::uint8_t* planes = planes_.reserve(held * values.width);
    const unsigned used = shuffle_values(values.data, held, values.width, values.to_counts, planes);
    std::uint8_t* out = out_.reserve(ZlibStream::bound(size) * values.width);
    ZlibStream stream(out);
    std::size_t written = 0;  // what is skipped is zeros
    for (std::size_t k = 0; k < values.width; ++k) {
      if (!(used >> k & 1)) continue;
      stream.add_run(0, k * size - written);
      PlaneJudge judge(memory, k, size);
      if (values.in_runs())
        add_runs(stream, planes + k * held, values, judge);
      else
        add_plane(stream, planes + k * held, values.count, judge);
      written = k * size + values.count;
    }
    stream.add_run(0, values.width * size - written);
    std::uint8_t* end = stream.finish();
    const std::uint32_t checksum = fletcher32(out, end - out);
    std::memcpy(end, &checksum, checksum_bytes);
    return {out, end + checksum_bytes};
  }

 private:
  static void add_thoroughly(ZlibStream& stream, const std::uint8_t* plane, std::size_t count, PlaneJudge& judge) {
    const std::uint8_t* start = stream.end();
    stream.add_thoroughly(plane, count);
    judge.remember(stream.end() - start);
  }

  static void add_plane(ZlibStream& stream, const std::uint8_t* plane, std::size_t count, PlaneJudge& judge) {
    const ZlibStream before = stream;
    if (judge.accepts(0)) stream.add_quickly(plane, count);
    if (judge.accepts(stream.end() - before.end())) return;
    stream = before;
    add_thoroughly(stream, plane, count, judge);
  }

  // `held` has the plane's bytes of each run's row.
  void add_runs(ZlibStream& stream, const std::uint8_t* held, const Values& values, PlaneJudge& judge) {
    constexpr std::size_t step = 32;
    std::uint8_t* plane = plane_.reserve(values.count + step);
    if (values.row_values() > 1) {
      values.runs.expand(values.row_values(), plane, [&](std::size_t i) { return held[i]; });
      return add_plane(stream, plane, values.count, judge);
    }
    // Neighbours that agree in this byte become one run.
    std::uint8_t* bytes = run_bytes_.reserve(values.runs.ends.size());
    std::uint32_t* ends = run_ends_.reserve(values.runs.ends.size());
    std::size_t last = 0;
    std::uint8_t byte = held[0];
    Runs(values.runs).for_each([&](std::size_t run, Range rows) {
      last += held[run] != byte;
      byte = held[run];
      bytes[last] = byte;
      ends[last] = static_cast<std::uint32_t>(rows.end);
    });
    const ZlibStream before = stream;
    if (judge.accepts(last)) {  // a run takes a byte or more
      stream.add_runs({bytes, ends, last + 1});
      if (judge.accepts(stream.end() - before.end())) return;
    }
    for (std::size_t run = 0, at = 0; run <= last; at = ends[run++])
      for (; at < ends[run]; at += step) std::memset(plane + at, bytes[run], step);
    stream = before;
    add_thoroughly(stream, plane, values.count, judge);
  }

  Scratch<std::uint8_t> planes_, plane_, run_bytes_, out_;
  Scratch<std::uint32_t> run_ends_;
};

class Decoder {
 public:
  bool decode(std::span<const std::uint8_t> chunk, std::size_t size, std::size_t width, Range wanted,
              std::uint8_t* out) {
    std::uint8_t* planes = planes_.reserve(size * width);
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_ZLIB;
    state_.next_in = const_cast<std::uint8_t*>(chunk.data());
    state_.avail_in = chunk.size() - checksum_bytes;
    state_.next_out = planes;
    state_.avail_out = size * width;
    if (isal_inflate_stateless(&state_) != ISAL_DECOMP_OK || state_.total_out != size * width) return false;
    unshuffle_planes(planes + wanted.first, size, wanted.size(), width, out);
    return true;
  }

 private:
  inflate_state state_;
  Scratch<std::uint8_t> planes_;
};

template <class Number>
void expand_as(const Values& values, std::uint8_t* out) {
  const auto* held = static_cast<const Number*>(values.data);
  values.runs.expand(values.row_values(), reinterpret_cast<Number*>(out), [&](std::size_t i) { return held[i]; });
}

}  // namespace

Values Values::slice(std::size_t first, std::size_t size) const {
  const auto* bytes = static_cast<const std::uint8_t*>(data);
  if (!in_runs()) return {bytes + first * width, size, width, to_counts};
  const std::size_t row = row_values();
  const Runs part = runs.within({first / row, (first + size) / row});
  return {bytes + (part.ends.data() - runs.ends.data()) * row * width, size, width, to_counts, part};
}

void Values::store(std::uint8_t* out) const {
  const auto* numbers = static_cast<const double*>(data);
  auto* counts = reinterpret_cast<std::int64_t*>(out);
  if (!in_runs() && to_counts)
    store_counts(numbers, count, counts);
  else if (!in_runs())
    std::copy_n(static_cast<const std::uint8_t*>(data), count * width, out);
  else if (to_counts)
    runs.expand(row_values(), counts, [&](std::size_t i) { return stored_count(numbers[i]); });
  else if (width == 8)
    expand_as<std::array<std::uint8_t, 8>>(*this, out);
  else
    expand_as<std::array<std::uint8_t, 4>>(*this, out);
}

std::span<const std::uint8_t> encode_chunk(const Values& values, std::size_t size, detail::CodecMemory& memory) {
  thread_local Encoder encoder;
  return encoder.encode(values, size, memory);
}

bool checksum_holds(std::span<const std::uint8_t> chunk) {
  if (chunk.size() <= checksum_bytes) return false;
  const std::uint32_t checksum = fletcher32(chunk.data(), chunk.size() - checksum_bytes);
  return std::memcmp(&checksum, chunk.last(checksum_bytes).data(), checksum_bytes) == 0;
}

bool decode_chunk(std::span<const std::uint8_t> chunk, std::size_t size, std::size_t width, Range wanted,
                  std::uint8_t* out) {
  thread_local const auto decoder = std::make_unique<Decoder>();
  return chunk.size() > checksum_bytes && decoder->decode(chunk, size, width, wanted, out);
}

}  // namespace clockrace
