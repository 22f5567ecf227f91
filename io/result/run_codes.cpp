#include <clockrace/io/result/run_codes.hpp>

#include <clockrace/components/error.hpp>

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <bit>
#include <memory>

namespace clockrace {
namespace {

using Code = RunCodes::Code;
constexpr std::uint32_t end_symbol = 256, shortest = RunCodes::shortest_match, longest = RunCodes::longest_match;

Code operator+(Code first, Code second) {
  return {first.bits | second.bits << first.count, first.count + second.count};
}

// A match's length as a symbol and extra bits (section 3.2.5).
std::pair<std::uint32_t, Code> length_symbol(std::uint32_t length) {
  if (length == longest) return {285, {}};
  const std::uint32_t over = length - shortest, extra = over < 8 ? 0 : std::bit_width(over) - 3;
  return {257 + 4 * extra + (over >> extra), {over % (1U << extra), extra}};
}

// Section 3.2.6.
Code fixed_code(std::uint32_t symbol) {
  const Code forward = symbol < 144   ? Code{0x30 + symbol, 8}
                       : symbol < 256 ? Code{0x190 + symbol - 144, 9}
                       : symbol < 280 ? Code{symbol - 256, 7}
                                      : Code{0xC0 + symbol - 280, 8};
  Code code{0, forward.count};
  for (std::uint32_t bit = 0; bit < code.count; ++bit) code.bits = code.bits << 1 | (forward.bits >> bit & 1);
  return code;
}

// From some of the runs, which is enough.
void count_symbols(const ByteRuns& runs, isal_huff_histogram& seen) {
  constexpr std::uint64_t weight = 16;  // beside a symbol that was not seen
  const std::size_t step = runs.count / 2048 | 1;
  std::array<std::uint64_t, longest + 1> lengths{};
  for (std::size_t run = 1; run < runs.count; run += step) {
    const std::uint32_t repeats = runs.ends[run] - runs.ends[run - 1] - 1;
    seen.lit_len_histogram[runs.bytes[run]] += weight * (1 + repeats * (repeats < shortest));
    lengths[repeats % longest] += weight;
    lengths[longest] += weight * (repeats / longest);
  }
  for (std::uint32_t length = shortest; length <= longest; ++length) {
    seen.lit_len_histogram[length_symbol(length).first] += lengths[length];
    seen.dist_histogram[0] += lengths[length];
  }
}

}  // namespace

const RunCodes& fixed_codes() {
  static const RunCodes fixed = [] {
    RunCodes codes{.header = {{0b010, 3}}, .end = fixed_code(end_symbol)};
    for (std::uint32_t byte = 0; byte < codes.literals.size(); ++byte) codes.literals[byte] = fixed_code(byte);
    for (std::uint32_t length = shortest; length <= longest; ++length) {
      const auto [symbol, extra] = length_symbol(length);
      codes.repeats[length] = fixed_code(symbol) + extra + Code{0, 5};
    }
    return codes;
  }();
  return fixed;
}

RunCodes fit_codes(const ByteRuns& runs) {
  const auto seen = std::make_unique<isal_huff_histogram>();
  const auto tables = std::make_unique<isal_hufftables>();
  count_symbols(runs, *seen);
  if (isal_create_hufftables(tables.get(), seen.get()) != 0) throw RunError("a chunk could not be compressed");

  RunCodes codes{.end = {tables->lit_table[end_symbol], tables->lit_table_sizes[end_symbol]}};
  for (std::uint32_t byte = 0; byte <= tables->deflate_hdr_count; ++byte) {
    const std::uint32_t count = byte < tables->deflate_hdr_count ? 8 : tables->deflate_hdr_extra_bits;
    codes.header.push_back({tables->deflate_hdr[byte] % (1U << count), count});
  }
  codes.header[0].bits &= ~1U;  // ISA-L marks the block as the last
  for (std::size_t byte = 0; byte < codes.literals.size(); ++byte)
    codes.literals[byte] = {tables->lit_table[byte], tables->lit_table_sizes[byte]};
  const auto unpacked = [](std::uint32_t entry) { return Code{entry >> 5, entry % 32}; };
  for (std::uint32_t length = shortest; length <= longest; ++length)
    codes.repeats[length] = unpacked(tables->len_table[length - shortest]) + unpacked(tables->dist_table[0]);
  return codes;
}

}  // namespace clockrace
