#pragma once

#include <array>
#include <cstdint>

namespace clockrace {

// The state of one xoshiro256 generator.
using Stream = std::array<std::uint64_t, 4>;

// Whose draws they are.
struct StreamAddress {
  std::uint64_t seed = 0;
  std::uint64_t scenario = 0;
  std::uint64_t replicate = 0;
  std::uint64_t particle = 0;  // from 1, among those of a filter at one pause
};

// Eight generators side by side, word by word. There are eight at every vector width, so bulk draws do not depend on
// it.
struct WideStream {
  static constexpr std::size_t width = 8;
  alignas(64) std::array<std::array<std::uint64_t, width>, 4> words;
};

}  // namespace clockrace
