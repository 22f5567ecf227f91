// Picks among the groups of channels, in the way that the method names.
#pragma once

#include <clockrace/systems/firing/world.hpp>
#include <clockrace/systems/samplers/bound_tree.hpp>
#include <clockrace/systems/samplers/composition_rejection.hpp>

namespace clockrace {

class ChannelWeights {
 public:
  void reset(const World& world);

  double total() const { return method_ == Method::composition_rejection ? bins_.total() : tree_.total(); }

  double rounded_weight(std::uint32_t group) const { return tree_.rounded_weight(group); }

  void prefetch(std::uint32_t group) const {
    if (method_ != Method::composition_rejection) tree_.prefetch(group);
  }

  void set(World& world, std::uint32_t group, double weight) {
    if (method_ == Method::composition_rejection) return bins_.set(group, weight);
    if (!clocks_.empty()) retime(world, group, weight);
    tree_.set(group, weight);
  }

  // Groups, each with a uniform point within its weight.
  void pick(Variates& variates, std::span<SumTree::Found> picks) const {
    if (method_ != Method::composition_rejection) return tree_.pick(variates, picks);
    for (SumTree::Found& found : picks) {
      found.index = bins_.pick(variates);
      found.remainder = variates.uniform() * bins_.weight(found.index);
    }
  }

  // After a round of set(). At time 0 it also removes every trace of the previous replicate.
  void settle(bool at_start) { at_start ? tree_.standardise() : tree_.settle(); }

  // The rest is for the methods in which each channel is a group of its own, with a clock in the queue.
  double firing_time(std::uint32_t channel) const { return clocks_[channel].due.time; }
  const FineTime& due(std::uint32_t channel) const { return clocks_[channel].due; }
  // Draws its next time, and returns a uniform point within its weight if that is `wanted`.
  double restart(World& world, std::uint32_t channel, bool wanted);
  void redraw_all(World& world);

 private:
  struct ChannelClock {
    FineTime due{infinity};
    double left = 0;  // the unspent Exp(1) variate while the weight is 0; 0 if there is none
  };

  void retime(World& world, std::uint32_t channel, double weight);
  void aim(World& world, std::uint32_t channel, double left, double weight);

  Method method_ = Method::direct;
  BoundTree tree_;
  CompositionRejection bins_;
  std::vector<ChannelClock> clocks_;
};

}  // namespace clockrace
