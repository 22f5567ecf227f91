#pragma once

#include <cstddef>
#include <cstdint>

namespace clockrace {

constexpr std::size_t most_ranked = 32;

// For each of the first `count` times, how many are later. The rest, up to `most_ranked`, must be minus infinity.
void count_later(const double* times, std::size_t count, std::uint8_t* ranks);

}  // namespace clockrace
