// Where randomness comes from: a counter-based function addresses streams, and xoshiro256++ steps them.
#pragma once

#include <clockrace/components/random_stream.hpp>

#include <bit>

namespace clockrace {

// Philox4x64-10 (Salmon, Moraes, Dror and Shaw 2011).
std::array<std::uint64_t, 4> philox(std::array<std::uint64_t, 4> counter, std::array<std::uint64_t, 2> key);

// The unrelated uses of one replicate's address.
enum class Purpose : std::uint64_t { race, variates, start, clock, copy };

// The stream for one use of an address. `who` and `number` tell apart its users, such as a clock and its draws.
inline Stream derive_stream(const StreamAddress& address, Purpose purpose, std::uint64_t who = 0,
                            std::uint64_t number = 0) {
  return philox({address.scenario, address.replicate, who, number},
                {address.seed, static_cast<std::uint64_t>(purpose)});
}

// The midpoint of one of 2^52 equal cells of (0, 1), so never 0 or 1.
inline double to_uniform(std::uint64_t bits) {
  return std::bit_cast<double>(bits >> 12 | std::bit_cast<std::uint64_t>(1.0)) - (1 - 0x1p-53);
}

}  // namespace clockrace
