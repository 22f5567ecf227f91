// Huffman codes for a deflate block (RFC 1951) in which every match repeats the last byte.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace clockrace {

// Run r is bytes[r] from ends[r - 1], or 0, up to ends[r]. None is empty.
struct ByteRuns {
  const std::uint8_t* bytes;
  const std::uint32_t* ends;
  std::size_t count;
};

struct RunCodes {
  static constexpr std::size_t shortest_match = 3, longest_match = 258;

  // In the order in which its bits are written, lowest first.
  struct Code {
    std::uint64_t bits = 0;
    std::uint32_t count = 0;
  };

  std::vector<Code> header;
  std::array<Code, 256> literals;
  std::array<Code, longest_match + 1> repeats;  // by their length; empty below the shortest
  Code end;
};

// The format's own, whose header is three bits.
const RunCodes& fixed_codes();

// Shorter for runs like these, after a header of about 100 bytes. They can write any run.
RunCodes fit_codes(const ByteRuns& runs);

}  // namespace clockrace
