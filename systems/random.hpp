// Where randomness comes from: a counter-based function addresses streams, and xoshiro256 steps them.
#pragma once

#include <clockrace/components/random_stream.hpp>

#include <bit>
#include <cmath>

namespace clockrace {

// Philox4x64-10 (Salmon, Moraes, Dror and Shaw 2011).
inline std::array<std::uint64_t, 4> philox(std::array<std::uint64_t, 4> counter, std::array<std::uint64_t, 2> key) {
  __extension__ using Product = unsigned __int128;
  auto [a, b, c, d] = counter;
#pragma GCC unroll 10
  for (std::uint64_t round = 0; round < 10; ++round) {
    const Product first = Product{0xD2E7470EE14C6C93} * a, second = Product{0xCA5A826395121157} * c;
    a = static_cast<std::uint64_t>(second >> 64) ^ b ^ (key[0] + round * 0x9E3779B97F4A7C15);
    b = static_cast<std::uint64_t>(second);
    c = static_cast<std::uint64_t>(first >> 64) ^ d ^ (key[1] + round * 0xBB67AE8584CAA73B);
    d = static_cast<std::uint64_t>(first);
  }
  return {a, b, c, d};
}

// The unrelated uses of one replicate's address.
enum class Purpose : std::uint64_t { race, variates, start, clock, copy, leap, stages, observation, filter, fit };

// The midpoint of one of 2^52 equal cells of (0, 1), so never 0 or 1.
inline double to_uniform(std::uint64_t bits) {
  return std::bit_cast<double>(bits >> 12 | std::bit_cast<std::uint64_t>(1.0)) - (1 - 0x1p-53);
}

namespace detail {

// A few variates from one word of state, for a choice that must come out the same whenever it is asked for.
class SplitMix {
 public:
  SplitMix(std::uint64_t seed, std::uint64_t step) : state_(mix(seed + step * gamma)) {}

  std::uint64_t bits() { return mix(state_ += gamma); }
  double uniform() { return to_uniform(bits()); }
  double exponential() { return -std::log(uniform()); }

  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

  static constexpr std::uint64_t gamma = 0x9E3779B97F4A7C15;

 private:
  std::uint64_t state_;
};

}  // namespace detail

// A particle starts afresh at every pause, so its stream comes cheaply from one that all share, by SplitMix64.
inline std::uint64_t particle_word(std::uint64_t shared, std::uint64_t particle) {
  return detail::SplitMix::mix(shared + particle * detail::SplitMix::gamma);
}

// The stream for one use of an address. `who` and `number` tell apart its users, such as a clock and its draws.
inline Stream derive_stream(const StreamAddress& address, Purpose purpose, std::uint64_t who = 0,
                            std::uint64_t number = 0) {
  Stream stream =
      philox({address.scenario, address.replicate, who, number}, {address.seed, static_cast<std::uint64_t>(purpose)});
  if (address.particle > 0)
    for (std::uint64_t& word : stream) word = particle_word(word, address.particle);
  return stream;
}

}  // namespace clockrace
