// Selection in proportion to upper bounds on weights, for a caller that accepts or rejects what is selected.
#pragma once

#include <clockrace/components/large_column.hpp>
#include <clockrace/systems/random.hpp>
#include <clockrace/systems/samplers/sum_tree.hpp>

#include <span>

namespace clockrace {

// An eight-way sum tree in which each weight is rounded up to a whole number of units. Integer sums cannot drift, so a
// change is added to every level at once, where SumTree must sum one level after another. The unit follows the total,
// so that rounding adds next to nothing, and a weight however small is never lost.
class BoundTree {
 public:
  static constexpr std::size_t fan = 8, most_picks = 64;

  // What the SIMD kernels see.
  struct Levels {
    struct alignas(64) Node {
      std::array<std::int64_t, fan> before{};
    };

    LargeColumn<Node> nodes;
    std::array<std::uint32_t, 12> first{};  // each level's first node, from the leaves up; then the end
    std::uint32_t depth = 0;
    std::int64_t total = 0;
    double unit = 1;
  };

  // Makes `size` weights, all 0.
  void reset(std::size_t size);
  // Adds weights of 0 until there are `size`.
  void grow(std::size_t size);

  // At least the sum of the weights, and 0 only if all are.
  double total() const { return static_cast<double>(levels_.total) * levels_.unit; }
  double weight(std::size_t index) const { return leaves_[index].weight; }
  double rounded_weight(std::size_t index) const { return static_cast<double>(leaves_[index].units) * levels_.unit; }

  void prefetch(std::size_t index) const { touch(leaves_[index], levels_.nodes[index / fan]); }

  // The weight must be finite and not negative.
  void set(std::size_t index, double weight);

  // Call after a round of set(), and before picking.
  void settle() {
    if (levels_.total < least_total_ && levels_.total > 0) [[unlikely]]
      choose_unit();
  }
  // Makes the tree a function of its weights alone, at no cost if the unit is already the one that they call for.
  void standardise();

  // Each pick has an index, and a uniform remainder within its rounded weight. Their descents overlap, so several take
  // far less time each. The total must be positive.
  void pick(Variates& variates, std::span<SumTree::Found> picks) const;
  void pick(detail::SplitMix& variates, std::span<SumTree::Found> picks) const;

 private:
  struct Leaf {
    double weight = 0;
    std::int64_t units = 0;
  };

  void choose_unit(int bits = 44);

  LargeColumn<Leaf> leaves_;
  Levels levels_;
  std::int64_t least_total_ = 0;
  double per_unit_ = 1;
};

// Weights in groups, each of which has a factor of its own.
struct WeightGroups {
  static constexpr std::uint32_t largest = 16;

  const std::uint32_t* first;  // for each group, and one more
  const double* scales;
  const double* before;  // for each weight, the sum of those before it in its group; then `largest` more
};

// From groups and points within them, finds the members and the points within those. A point past its group's weight
// finds the last member.
void find_members(const WeightGroups& groups, std::span<const SumTree::Found> picks, SumTree::Found* members);

}  // namespace clockrace
