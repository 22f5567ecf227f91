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
  void clear() { std::ranges::fill(nodes_, Node{}); }

  // To a power of two, from 2 on.
  void grow(std::size_t size) {
    const std::vector<Node> leaves(nodes_.begin() + static_cast<std::ptrdiff_t>(size_), nodes_.end());
    nodes_.assign(2 * size, {});
    size_ = size;
    std::ranges::copy(leaves, nodes_.begin() + static_cast<std::ptrdiff_t>(size));
    for (std::size_t k = size; k-- > 1;) nodes_[k] = winner(nodes_[2 * k], nodes_[2 * k + 1]);
  }

  // Of equal keys, that with the lower rank wins.
  [[gnu::always_inline]] void set(std::uint32_t index, double key, std::uint32_t rank = 0) {
    replay(index, {ordered(key + 0.0), std::uint64_t{rank} << 32 | index});
  }
  [[gnu::always_inline]] void erase(std::uint32_t index) { replay(index, {}); }

  // It must not be empty.
  std::uint32_t first() const { return static_cast<std::uint32_t>(nodes_[1].tag); }
  // Infinity where there is none.
  double least() const { return number(nodes_[1].key); }
  double second_least() const {
    std::uint64_t key = Node{}.key;
    for (std::size_t k = size_ + (first() & (size_ - 1)); k > 1; k /= 2) key = std::min(key, nodes_[k ^ 1].key);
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
    return {a.key ^ ((a.key ^ b.key) & takes_b), a.tag ^ ((a.tag ^ b.tag) & takes_b)};
  }

  [[gnu::always_inline]] void replay(std::uint32_t index, Node node) {
    Node* nodes = nodes_.data();
    for (std::size_t k = size_ + index; k > 1; k /= 2) {
      nodes[k] = node;
      node = winner(node, nodes[k ^ 1]);
    }
    nodes[1] = node;
  }

  std::vector<Node> nodes_;  // the children of node k are 2 k and 2 k + 1
  std::size_t size_ = 0;
};

}  // namespace clockrace
