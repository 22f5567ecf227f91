#pragma once

#include <clockrace/systems/random.hpp>

#include <cmath>

namespace clockrace {

// A few variates from one word of state (SplitMix64), for a choice that must come out the same whenever it is asked
// for.
class Dice {
 public:
  Dice(std::uint64_t seed, std::uint64_t step) : state_(mix(seed + step * gamma)) {}

  double uniform() { return to_uniform(mix(state_ += gamma)); }
  double exponential() { return -std::log(uniform()); }

  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

 private:
  static constexpr std::uint64_t gamma = 0x9E3779B97F4A7C15;
  std::uint64_t state_;
};

}  // namespace clockrace
