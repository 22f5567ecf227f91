// Firings that need no look at their transition.
#pragma once

#include <clockrace/components/net.hpp>

#include <array>

namespace clockrace {

// A firing that only adds constants to a few slots, which nothing but brackets, integrals and maxima watch, and adds
// at most one anonymous token.
struct Effect {
  std::array<std::uint32_t, 4> slots{};
  std::array<float, 4> changes{};
  PoolId pool;
  bool possible = false;
  bool accumulates = false;  // one of those integrals or maxima reads a slot
};

// The effects of a whole family, if each of its slots either is the same in every row or keeps its distance from a key.
struct SlidingEffect {
  Effect base;                            // at the key 0
  std::array<std::uint32_t, 4> slides{};  // masks of the key
  std::uint32_t pool_slides = 0;

  Effect at(std::uint32_t key) const {
    const auto slot = [&](std::size_t k) { return base.slots[k] + (slides[k] & key); };
    return {{slot(0), slot(1), slot(2), slot(3)},
            base.changes,
            base.pool + (pool_slides & key),
            base.possible,
            base.accumulates};
  }
};

}  // namespace clockrace
