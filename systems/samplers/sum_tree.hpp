// Selection in proportion to weight, in logarithmic time.
#pragma once

#include <clockrace/systems/variates.hpp>

#include <array>
#include <bit>
#include <cassert>
#include <cstdint>
#include <vector>

namespace clockrace {

// An eight-way tree of partial sums. Each sum is recomputed from its terms, never adjusted, so the total is a function
// of the present weights alone and cannot drift.
class SumTree {
 public:
  struct Found {
    std::uint32_t index;
    double remainder;  // in [0, weight(index)), and uniform there if the target was
  };

  explicit SumTree(std::size_t size = 0) { reset(size); }

  // Makes `size` weights, all 0.
  void reset(std::size_t size);
  // Adds weights of 0 until there are `size`.
  void grow(std::size_t size);

  std::size_t size() const { return size_; }
  double total() const { return total_; }
  double weight(std::size_t index) const { return nodes_[first_[0] + index / fan].weight[index % fan]; }

  void set(std::size_t index, double weight) {
    assert(index < size_ && weight >= 0);
    weight += 0.0;  // -0 would not order as its bits do
    for (std::uint32_t level = 0; level < depth_; ++level, index /= fan) {
      Node& node = nodes_[first_[level] + index / fan];
      node.weight[index % fan] = weight;
      weight = node.accumulate();
    }
    total_ = weight;
  }

  // The index whose stretch of [0, total) holds the target. A target at or past the total finds the last positive
  // weight. The total must be positive.
  Found find(double target) const {
    assert(total_ > 0 && target >= 0);
    std::size_t index = 0;
    target = within(target + 0.0, total_);
    for (std::uint32_t level = depth_; level-- > 0;) {
      const Node& node = nodes_[first_[level] + index];
      const std::size_t child = node.child_at(target);
      target = within(target - node.before[child], node.weight[child]);
      index = index * fan + child;
    }
    return {static_cast<std::uint32_t>(index), target};
  }

  template <class Uniforms>
  std::uint32_t pick(Uniforms& variates) const {
    return find(variates.uniform() * total_).index;
  }

 private:
  static constexpr std::size_t fan = 8;

  struct alignas(64) Node {
    std::array<double, fan> before{}, weight{};

    // Summing in order makes `before` equal on both sides of a weight of 0, which therefore is never found.
    double accumulate() {
      double sum = weight[0];
#pragma GCC unroll 8
      for (std::size_t i = 1; i < fan; ++i) {
        before[i] = sum;
        sum += weight[i];
      }
      return sum;
    }

    // Doubles that are not negative order as their bits do, and integer comparisons have the shorter latency.
    std::size_t child_at(double target) const {
      const auto passed = [&](std::size_t i) -> std::size_t {
        return std::bit_cast<std::uint64_t>(before[i]) <= std::bit_cast<std::uint64_t>(target);
      };
      return (passed(1) + passed(2)) + (passed(3) + passed(4)) + (passed(5) + passed(6) + passed(7));
    }
  };

  // Rounding can leave a target at the end of its stretch, where it would find a weight of 0.
  static double within(double target, double weight) {
    if (target >= weight) [[unlikely]]
      return just_below(weight);
    return target;
  }
  [[gnu::cold, gnu::const]] static double just_below(double weight);

  std::vector<Node> nodes_;
  std::array<std::uint32_t, 11> first_{};  // each level's first node, from the leaves up
  std::uint32_t depth_ = 0;
  std::size_t size_ = 0;
  double total_ = 0;
};

}  // namespace clockrace
