// Selection in proportion to upper bounds on weights, for a caller that accepts or rejects what is selected.
#pragma once

#include <clockrace/components/large_column.hpp>
#include <clockrace/systems/samplers/sum_tree.hpp>

#include <span>

namespace clockrace {

// An eight-way sum tree in which each weight is rounded up to a whole number of units. Integer sums cannot drift, so a
// change is added to every level at once, where SumTree must sum one level after another. The unit follows the total,
// so that rounding adds next to nothing, and a weight however small is never lost.
class BoundTree {
 public:
  // Makes `size` weights, all 0.
  void reset(std::size_t size);

  // At least the sum of the weights, and 0 only if all are.
  double total() const { return static_cast<double>(total_) * unit_; }
  double weight(std::size_t index) const { return leaves_[index].weight; }

  // The weight must be finite and not negative.
  void set(std::size_t index, double weight) {
    Leaf& leaf = leaves_[index];
    leaf.weight = weight;
    const double units = weight * per_unit_;
    if (units + static_cast<double>(total_) > 0x1p62) [[unlikely]]
      return choose_unit();
    const std::int64_t whole = static_cast<std::int64_t>(units) + (weight > 0), change = whole - leaf.units;
    leaf.units = whole;
    total_ += change;
    for (std::uint32_t level = 0; level < depth_; ++level, index /= fan) {
      std::int64_t* before = nodes_[first_[level] + index / fan].before.data();
      const std::int64_t* after = &steps[fan - 1 - index % fan];
#pragma GCC ivdep
      for (std::size_t i = 0; i < fan; ++i) before[i] += change & after[i];
    }
  }

  // Call after a round of set(), and before picking.
  void settle() {
    if (total_ < least_total_ && total_ > 0) [[unlikely]]
      choose_unit();
  }
  // Makes the tree a function of its weights alone, at no cost if the unit is already the one that they call for.
  void standardise();

  // Each pick has an index, and a uniform remainder within its rounded weight. Their descents overlap, so several take
  // far less time each. The total must be positive.
  static constexpr std::size_t most_picks = 16;
  void pick(Variates& variates, std::span<SumTree::Found> picks) const {
    std::int64_t targets[most_picks];
    for (std::size_t k = 0; k < picks.size(); ++k) {
      const double point = variates.uniform() * static_cast<double>(total_);
      targets[k] = std::min(static_cast<std::int64_t>(point), total_ - 1);
      picks[k] = {0, point - static_cast<double>(targets[k])};
    }
    for (std::uint32_t level = depth_; level-- > 0;) {
      const Node* nodes = nodes_.data() + first_[level];
      for (std::size_t k = 0; k < picks.size(); ++k) {
        const std::int64_t *before = nodes[picks[k].index].before.data(), target = targets[k];
        const auto passed = [&](std::size_t i) -> std::uint32_t { return before[i] <= target; };
        const std::uint32_t child =
            (passed(1) + passed(2)) + (passed(3) + passed(4)) + (passed(5) + passed(6) + passed(7));
        targets[k] = target - before[child];
        picks[k].index = picks[k].index * std::uint32_t{fan} + child;
      }
    }
    for (std::size_t k = 0; k < picks.size(); ++k)
      picks[k].remainder = (picks[k].remainder + static_cast<double>(targets[k])) * unit_;
  }

 private:
  static constexpr std::size_t fan = 8;
  static constexpr std::array<std::int64_t, 2 * fan> steps{0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1, -1, -1, -1};

  struct Leaf {
    double weight = 0;
    std::int64_t units = 0;
  };
  struct alignas(64) Node {
    std::array<std::int64_t, fan> before{};
  };

  void choose_unit();

  LargeColumn<Leaf> leaves_;
  LargeColumn<Node> nodes_;
  std::array<std::uint32_t, 12> first_{};  // each level's first node, from the leaves up; then the end
  std::uint32_t depth_ = 0;
  std::int64_t total_ = 0, least_total_ = 0;
  double unit_ = 1, per_unit_ = 1;
};

}  // namespace clockrace
