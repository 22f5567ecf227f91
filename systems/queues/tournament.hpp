// The least of some numbered keys. A change replays one key's matches, with no branch that depends on the keys.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

namespace clockrace {

class Tournament {
 public:
  // It keeps its size.
  void clear() {
    std::ranges::fill(keys_, Node{}.key);
    std::ranges::fill(tags_, Node{}.tag);
  }

  // To a power of two, from 2 on.
  void grow(std::size_t size) {
    Tournament larger;
    larger.size_ = size;
    larger.keys_.resize(2 * size);
    larger.tags_.resize(2 * size);
    larger.clear();
    for (std::size_t k = 0; k < size_; ++k) larger.put(size + k, at(size_ + k));
    for (std::size_t k = size; k-- > 1;) larger.put(k, winner(larger.at(2 * k), larger.at(2 * k + 1)));
    *this = std::move(larger);
  }

  // Of equal keys, that with the lower rank wins. Adding 0 makes -0 equal to 0.
  [[gnu::always_inline]] void set(std::uint32_t index, double key, std::uint32_t rank = 0) {
    replay(index, {ordered(key + 0.0), std::uint64_t{rank} << 32 | index});
  }
  [[gnu::always_inline]] void erase(std::uint32_t index) { replay(index, {}); }

  double key(std::uint32_t index) const { return number(keys_[size_ + index]); }
  // It must not be empty.
  std::uint32_t first() const { return static_cast<std::uint32_t>(tags_[1]); }
  // Infinity where there is none.
  double least() const { return number(keys_[1]); }
  double second_least() const {
    std::uint64_t key = Node{}.key;
    for (std::size_t k = size_ + (first() & (size_ - 1)); k > 1; k /= 2) key = std::min(key, keys_[k ^ 1]);
    return number(key);
  }

 private:
  static constexpr std::uint64_t sign = std::uint64_t{1} << 63;

  // An integer that orders as the number does, and back.
  static constexpr std::uint64_t ordered(double x) {
    return std::bit_cast<std::uint64_t>(x) ^ (static_cast<std::uint64_t>(std::bit_cast<std::int64_t>(x) >> 63) | sign);
  }
  static double number(std::uint64_t key) {
    return std::bit_cast<double>(key ^ (static_cast<std::uint64_t>(static_cast<std::int64_t>(~key) >> 63) | sign));
  }

  struct Node {
    std::uint64_t key = ordered(HUGE_VAL), tag = ~std::uint64_t{0};
  };

  static Node winner(Node a, Node b) {
    using Pair = unsigned __int128;
    const std::uint64_t takes_b =
        -static_cast<std::uint64_t>((Pair{b.key} << 64 | b.tag) < (Pair{a.key} << 64 | a.tag));
    return {std::min(a.key, b.key), a.tag ^ ((a.tag ^ b.tag) & takes_b)};
  }

  Node at(std::size_t k) const { return {keys_[k], tags_[k]}; }
  void put(std::size_t k, Node node) {
    keys_[k] = node.key;
    tags_[k] = node.tag;
  }

  [[gnu::always_inline]] void replay(std::uint32_t index, Node node) {
    for (std::size_t k = size_ + index; k > 1; k /= 2) {
      put(k, node);
      node = winner(node, at(k ^ 1));
    }
    put(1, node);
  }

  // The children of node k are 2 k and 2 k + 1. Side by side, a key and its tag would be moved through a vector
  // register.
  std::vector<std::uint64_t> keys_, tags_;
  std::size_t size_ = 0;
};

}  // namespace clockrace
