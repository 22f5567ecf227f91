#include <clockrace/systems/random.hpp>

namespace clockrace {

std::array<std::uint64_t, 4> philox(std::array<std::uint64_t, 4> counter, std::array<std::uint64_t, 2> key) {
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

}  // namespace clockrace
