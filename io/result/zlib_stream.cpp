#include <clockrace/io/result/zlib_stream.hpp>

#include <clockrace/components/error.hpp>

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>

namespace clockrace {
namespace {

constexpr std::uint32_t shortest_match = 3, longest_match = 258;

// In the order in which its bits are written, lowest first.
struct Code {
  std::uint32_t bits = 0, count = 0;
};

// Section 3.2.6 of RFC 1951.
constexpr Code fixed_code(std::uint32_t symbol) {
  const Code forward = symbol < 144   ? Code{0x30 + symbol, 8}
                       : symbol < 256 ? Code{0x190 + symbol - 144, 9}
                       : symbol < 280 ? Code{symbol - 256, 7}
                                      : Code{0xC0 + symbol - 280, 8};
  Code code{0, forward.count};
  for (std::uint32_t bit = 0; bit < code.count; ++bit) code.bits = code.bits << 1 | (forward.bits >> bit & 1);
  return code;
}

// A match at a distance of 1: its length as a symbol and extra bits (section 3.2.5), and five zeros for the distance.
constexpr Code repeat_code(std::uint32_t length) {
  if (length < shortest_match) return {};
  const std::uint32_t over = length - shortest_match;
  const std::uint32_t extra = over < 8 || length == longest_match ? 0 : std::bit_width(over) - 3;
  const Code symbol = fixed_code(length == longest_match ? 285 : 257 + 4 * extra + (over >> extra));
  return {symbol.bits | over % (1U << extra) << symbol.count, symbol.count + extra + 5};
}

template <std::size_t size>
constexpr std::array<Code, size> tabulate(Code (*code_of)(std::uint32_t)) {
  std::array<Code, size> codes;
  for (std::uint32_t i = 0; i < size; ++i) codes[i] = code_of(i);
  return codes;
}

constexpr auto literal_codes = tabulate<256>(fixed_code);
constexpr auto repeat_codes = tabulate<longest_match + 1>(repeat_code);

std::uint64_t word_at(const std::uint8_t* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

struct Compressor {
  isal_zstream stream;
  std::uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
};

}  // namespace

ZlibStream::ZlibStream(std::uint8_t* out) : end_(out) { put(0x0178, 16); }

// At most 56 bits.
inline void ZlibStream::put(std::uint64_t bits, unsigned count) {
  const std::uint64_t all = bits_ | bits << bit_count_;
  const unsigned held = bit_count_ + count;
  std::uint8_t* out = end_;
  end_ += held / 8;
  bits_ = all >> held / 8 * 8;
  bit_count_ = held % 8;
  std::memcpy(out, &all, sizeof all);
}

inline void ZlibStream::close_block() {
  if (in_block_) put(0, 7);
  in_block_ = false;
}

inline void ZlibStream::open_block() {
  if (!in_block_) put(0b010, 3);
  in_block_ = true;
}

// Repeats the last byte until a longest match or less is left, and returns what is. For many matches, a block with a
// code of its own (section 3.2.7) is shorter: it has only the end, and the longest match at a distance of 64. A
// distance of 1 would save four bits more, but take four times as long to inflate.
std::size_t ZlibStream::put_long_repeat(std::size_t length) {
  constexpr std::size_t worth_a_block = 24;
  std::size_t matches = (length - 1) / longest_match;
  const std::size_t rest = length - matches * longest_match, apart = matches < worth_a_block ? 0 : matches - 1;
  for (; matches > apart; --matches) put(repeat_codes.back().bits, repeat_codes.back().count);
  if (matches == 0) return rest;

  close_block();
  put(0b100 | (286 - 257) << 3 | (13 - 1) << 8 | (18 - 4) << 13, 17);  // the numbers of codes of each kind
  put(1ULL << 3 * 2 | 1ULL << 3 * 17, 3 * 18);  // in the codes' lengths, 0 stands for a 1, and 1 for many zeros
  const auto unused = [&](std::uint64_t codes) { put(1 | (codes - 11) << 1, 8); };
  const auto used = [&](unsigned codes) { put(0, codes); };
  unused(138);  // the literals
  unused(118);
  used(1);     // the end
  unused(28);  // the lengths
  used(1);
  unused(11);  // the distances
  used(2);
  constexpr std::uint64_t match = 0b1111'0'1, nine_matches = match * 0'01'01'01'01'01'01'01'01'01;
  for (; matches >= 9; matches -= 9) put(nine_matches, 9 * 6);
  for (; matches > 0; --matches) put(match, 6);
  put(0, 1);
  open_block();
  return rest;
}

// A block is open. Short runs take no branch that depends on their length.
[[gnu::always_inline]] inline void ZlibStream::put_run(std::uint8_t byte, std::size_t length) {
  total_ += length * sum_ + byte * (length * (length + 1) / 2);
  sum_ += length * byte;
  const Code literal = literal_codes[byte];
  put(literal.bits, literal.count);
  std::size_t repeats = length - 1;
  if (repeats > longest_match) [[unlikely]] {
    ZlibStream apart = *this;  // so that a caller's copy can stay in registers
    repeats = apart.put_long_repeat(repeats);
    *this = apart;
  }
  const std::uint32_t literal_bits = literal.count * (repeats < shortest_match) * repeats;
  const std::uint64_t literals = (literal.bits | literal.bits << literal.count) & ((1 << literal_bits) - 1);
  put(literals | repeat_codes[repeats].bits, literal_bits + repeat_codes[repeats].count);
}

void ZlibStream::add_run(std::uint8_t byte, std::size_t length) {
  if (length == 0) return;
  open_block();
  put_run(byte, length);
}

void ZlibStream::add_runs(ByteRuns runs) {
  ZlibStream local = *this;  // which no byte written can alias
  local.open_block();
  for (std::size_t run = 0, first = 0; run < runs.count; first = runs.ends[run++])
    local.put_run(runs.bytes[run], runs.ends[run] - first);
  *this = local;
}

std::uint32_t ZlibStream::adler() const {
  constexpr std::uint64_t modulus = 65521;
  return static_cast<std::uint32_t>(total_ % modulus << 16 | sum_ % modulus);
}

void ZlibStream::sum_bytes(const std::uint8_t* bytes, std::size_t size) {
  const std::uint32_t sums = isal_adler32(adler(), bytes, size);
  sum_ = sums & 0xFFFF;
  total_ = sums >> 16;
}

// At most 65,535 bytes. The stream then ends on a byte's boundary.
void ZlibStream::put_stored(const std::uint8_t* bytes, std::size_t size) {
  close_block();
  put(0, 3 + (13 - bit_count_) % 8);
  put(size | (size ^ 0xFFFF) << 16, 32);
  end_ = std::copy_n(bytes, size, end_);
}

void ZlibStream::add_literals(const std::uint8_t* bytes, std::size_t size) {
  constexpr std::size_t worth_a_block = 32, longest_block = 0xFFFF;
  if (size >= worth_a_block) {
    for (std::size_t at = 0; at < size; at += longest_block) put_stored(bytes + at, std::min(size - at, longest_block));
    return;
  }
  open_block();
  for (std::size_t at = 0; at < size; ++at) put(literal_codes[bytes[at]].bits, literal_codes[bytes[at]].count);
}

// Looks for a word of equal bytes, less closely in a long stretch of noise, and from there both ways.
// The sums are taken over all the bytes at once.
void ZlibStream::add_quickly(const std::uint8_t* bytes, std::size_t size) {
  constexpr std::size_t word = 8, shortest_run = 16, noisy = 1024;
  ZlibStream local = *this;
  std::size_t done = 0;
  for (std::size_t at = 0; at + word <= size;) {
    const std::uint64_t pattern = word_at(bytes + at);
    std::size_t first = at;
    if (pattern != std::rotl(pattern, 8)) {
      at += at < done + noisy ? word : 8 * word;
      continue;
    }
    at += word;
    const std::uint8_t byte = bytes[first];
    if (first >= done + word) first -= std::countl_zero(word_at(bytes + first - word) ^ pattern) / 8;
    while (at + word <= size && word_at(bytes + at) == pattern) at += word;
    if (at + word <= size) at += std::countr_zero(word_at(bytes + at) ^ pattern) / 8;
    if (at - first < shortest_run) continue;
    local.add_literals(bytes + done, first - done);
    local.open_block();
    local.put_run(byte, at - first);
    done = at;
  }
  local.add_literals(bytes + done, size - done);
  local.sum_ = sum_;
  local.total_ = total_;
  *this = local;
  sum_bytes(bytes, size);
}

// ISA-L's blocks start and end on a byte's boundary, and refer to no byte before them.
void ZlibStream::add_thoroughly(const std::uint8_t* bytes, std::size_t size) {
  thread_local const auto compressor = std::make_unique_for_overwrite<Compressor>();
  if (in_block_ || bit_count_ > 0) put_stored(bytes, 0);
  isal_zstream& stream = compressor->stream;
  isal_deflate_stateless_init(&stream);
  stream.level = 1;
  stream.level_buf = compressor->level_buffer;
  stream.level_buf_size = sizeof compressor->level_buffer;
  stream.flush = FULL_FLUSH;
  stream.next_in = const_cast<std::uint8_t*>(bytes);
  stream.avail_in = size;
  stream.next_out = end_;
  stream.avail_out = bound(size) - 64;  // the stream's head and tail need the rest
  if (isal_deflate_stateless(&stream) != COMP_OK) throw RunError("a chunk could not be compressed");
  end_ = stream.next_out;
  sum_bytes(bytes, size);
}

std::uint8_t* ZlibStream::finish() {
  close_block();
  put(0b011, 10);  // an empty last block
  put(0, (8 - bit_count_) % 8);
  put(__builtin_bswap32(adler()), 32);
  return end_;
}

}  // namespace clockrace
