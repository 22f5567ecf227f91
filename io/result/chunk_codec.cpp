#include <clockrace/io/result/chunk_codec.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/io/result/byte_planes.hpp>

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

namespace clockrace {
namespace {

constexpr std::size_t checksum_bytes = 4;

void reserve_scratch(Bytes& scratch, std::size_t size) {
  if (scratch.size() < size) scratch.resize(size);
}

// Adler-32 after more zeros: its first sum stays, and is added to its second for each.
std::uint32_t adler_after_zeros(std::uint32_t adler, std::uint64_t zeros) {
  constexpr std::uint64_t modulus = 65521;
  const std::uint64_t first = adler & 0xFFFF, second = ((adler >> 16) + first * zeros) % modulus;
  return static_cast<std::uint32_t>(second << 16 | first);
}

// Writes a zlib stream (RFC 1950) plane by plane. Each plane is deflated by itself and ends on a byte boundary, so it
// has its own Huffman codes, and a plane of zeros is a copy of the last such.
class Encoder {
 public:
  Bytes encode(const Values& values, std::size_t size) {
    reserve_scratch(planes_, size * values.width);
    reserve_scratch(out_, bound(size) * values.width);
    const unsigned used = shuffle(values, size);
    end_ = out_.data();
    append({0x78, 0x01});
    std::uint32_t adler = 1;
    for (std::size_t k = 0; k < values.width; ++k) {
      std::uint8_t* plane = planes_.data() + k * size;
      if (used >> k & 1) {
        std::memset(plane + values.count, 0, size - values.count);
        deflate(plane, size);
        adler = isal_adler32(adler, plane, size);
      } else {
        deflate_zeros(plane, size);
        adler = adler_after_zeros(adler, size);
      }
    }
    append({0x03, 0x00});  // an empty last block
    for (int shift = 24; shift >= 0; shift -= 8) *end_++ = static_cast<std::uint8_t>(adler >> shift);
    const std::uint32_t checksum = fletcher32(out_.data(), end_ - out_.data());
    std::memcpy(end_, &checksum, checksum_bytes);
    return {out_.data(), end_ + checksum_bytes};
  }

 private:
  // What cannot be compressed is stored, at 5 more bytes in every 65,535.
  static std::size_t bound(std::size_t size) { return size + size / 1024 + 1024; }

  unsigned shuffle(const Values& values, std::size_t size) {
    if (values.width == 8) return shuffle_words(values.data, values.count, values.to_counts, planes_.data(), size);
    const auto* bytes = static_cast<const std::uint8_t*>(values.data);
    const std::size_t count = values.count, width = values.width;
    unsigned used = 0;
    for (std::size_t k = 0; k < width; ++k) {
      std::uint8_t *plane = planes_.data() + k * size, seen = 0;
      for (std::size_t i = 0; i < count; ++i) seen |= plane[i] = bytes[i * width + k];
      used |= unsigned{seen != 0} << k;
    }
    return used;
  }

  void append(const Bytes& bytes) { end_ = std::copy(bytes.begin(), bytes.end(), end_); }

  void deflate(std::uint8_t* plane, std::size_t size) {
    isal_deflate_stateless_init(&stream_);
    stream_.level = 1;
    stream_.level_buf = level_buffer_.data();
    stream_.level_buf_size = level_buffer_.size();
    stream_.flush = FULL_FLUSH;
    stream_.next_in = plane;
    stream_.avail_in = size;
    stream_.next_out = end_;
    stream_.avail_out = bound(size) - 16;  // the stream's head and tail need the rest
    if (isal_deflate_stateless(&stream_) != COMP_OK) throw RunError("a chunk could not be compressed");
    end_ = stream_.next_out;
  }

  void deflate_zeros(std::uint8_t* plane, std::size_t size) {
    constexpr std::size_t most_remembered = 64;
    if (const auto known = zeros_.find(size); known != zeros_.end()) return append(known->second);
    if (zeros_.size() == most_remembered) zeros_.clear();
    std::uint8_t* start = end_;
    std::memset(plane, 0, size);
    deflate(plane, size);
    zeros_[size].assign(start, end_);
  }

  isal_zstream stream_;
  Bytes level_buffer_ = Bytes(ISAL_DEF_LVL1_DEFAULT), planes_, out_;
  std::uint8_t* end_ = nullptr;
  std::map<std::size_t, Bytes> zeros_;  // deflated, by their number
};

class Decoder {
 public:
  bool decode(std::span<const std::uint8_t> chunk, std::size_t width, std::span<std::uint8_t> out) {
    reserve_scratch(planes_, out.size());
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_ZLIB;
    state_.next_in = const_cast<std::uint8_t*>(chunk.data());
    state_.avail_in = chunk.size() - checksum_bytes;
    state_.next_out = planes_.data();
    state_.avail_out = out.size();
    if (isal_inflate_stateless(&state_) != ISAL_DECOMP_OK || state_.total_out != out.size()) return false;
    unshuffle_planes(planes_.data(), out.size() / width, width, out.data());
    return true;
  }

 private:
  inflate_state state_;
  Bytes planes_;
};

}  // namespace

void Values::store(std::uint8_t* out) const {
  if (!to_counts) {
    std::copy_n(static_cast<const std::uint8_t*>(data), count * width, out);
    return;
  }
  const auto* numbers = static_cast<const double*>(data);
  for (std::size_t i = 0, size = count; i < size; ++i) {
    const std::int64_t stored = stored_count(numbers[i]);
    std::memcpy(out + i * sizeof stored, &stored, sizeof stored);
  }
}

Bytes encode_chunk(const Values& values, std::size_t size) {
  thread_local const auto encoder = std::make_unique<Encoder>();
  return encoder->encode(values, size);
}

bool checksum_holds(std::span<const std::uint8_t> chunk) {
  if (chunk.size() <= checksum_bytes) return false;
  const std::uint32_t checksum = fletcher32(chunk.data(), chunk.size() - checksum_bytes);
  return std::memcmp(&checksum, chunk.last(checksum_bytes).data(), checksum_bytes) == 0;
}

bool decode_chunk(std::span<const std::uint8_t> chunk, std::size_t width, std::span<std::uint8_t> out) {
  thread_local const auto decoder = std::make_unique<Decoder>();
  return checksum_holds(chunk) && decoder->decode(chunk, width, out);
}

}  // namespace clockrace
