// Draws channels in proportion to their bounds.
//
// Candidates are drawn many at a time, which lets their searches overlap. Under `rssa` a batch outlives small changes.
// While it lasts the tree keeps the old weights: a group that has fallen below its old weight has more rejections, and
// what a group has gained above it is a source of candidates beside the batch.
#pragma once

#include <clockrace/systems/samplers/channel_weights.hpp>

namespace clockrace {

class Candidates {
 public:
  // Leaves every group without weight.
  void reset(const World& world);
  // For a new replicate or a copy, which must not share the original's.
  void forget(World& world) {
    steady_draws_ = 0;
    end_batch(world);
  }

  // The rate at which they come.
  double total() const { return total_; }

  // A channel, and a uniform point within its bound or a little past it. `prefetch` sees each new batch.
  [[gnu::always_inline]] SumTree::Found next(World& world, const auto& prefetch) {
    if (excess_ > 0) [[unlikely]]
      if (const double point = world.variates.uniform() * total_; point < excess_) return from_excess(world, point);
    if (next_ == batch_) {
      draw_batch(world);
      prefetch(std::span<const SumTree::Found>(channels_.data(), batch_));
    }
    const SumTree::Found group = groups_[next_];
    const SumTree::Found channel = has_moved_[group.index] ? search(world, group) : channels_[next_];
    if (++next_ == batch_ && !moved_.empty()) end_batch(world);
    return channel;
  }

  // A group's weight is its scale times the sum of its bounds, which are those last given.
  double scale(std::uint32_t group) const { return scales_[group]; }
  void set_bounds(const World& world, std::uint32_t group, const double* bounds);
  // False if the weight is not finite.
  bool set_scale(World& world, std::uint32_t group, double scale);
  // After a round of those. At time 0 it also removes every trace of the previous replicate.
  void settle(World& world, bool at_start);

  void prefetch(std::uint32_t group) const {
    touch(scales_[group], sums_[group], has_moved_[group]);
    weights_.selector().prefetch(group);
  }

  ChannelWeights& weights() { return weights_; }
  const ChannelWeights& weights() const { return weights_; }

 private:
  double weight(std::uint32_t group) const { return scales_[group] == 0 ? 0 : scales_[group] * sums_[group]; }
  WeightGroups view(const World& world) const {
    return {world.plan->channels.first_of_group.data(), scales_.data(), before_.data()};
  }
  SumTree::Found search(const World& world, SumTree::Found group) const;
  SumTree::Found from_excess(const World& world, double point) const;
  void draw_batch(World& world);
  void end_batch(World& world);

  ChannelWeights weights_;
  LargeColumn<double> before_, scales_, sums_;
  double total_ = 0;

  std::array<SumTree::Found, BoundTree::most_picks> groups_{}, channels_{};
  std::uint32_t next_ = 0, batch_ = 0;
  std::uint32_t steady_draws_ = 0;  // batches grow as long as they are used up

  // The groups that have changed during this batch.
  struct Move {
    std::uint32_t group;
    double old, excess;
  };
  std::vector<Move> moved_;
  LargeColumn<std::uint8_t> has_moved_;  // for each group: its place in moved_, from 1
  double excess_ = 0, turnover_ = 0;
};

}  // namespace clockrace
