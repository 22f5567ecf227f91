// The weights of the groups of channels, and their clocks under the methods that keep one for each channel.
#pragma once

#include <clockrace/systems/firing/world.hpp>
#include <clockrace/systems/samplers/selector.hpp>

namespace clockrace {

class ChannelWeights {
 public:
  void reset(const World& world);

  Selector& selector() { return selector_; }
  const Selector& selector() const { return selector_; }

  void set(World& world, std::uint32_t group, double weight) {
    if (!clocks_.empty()) retime(world, group, weight);
    selector_.set(group, weight);
  }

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

  Selector selector_;
  std::vector<ChannelClock> clocks_;
};

}  // namespace clockrace
