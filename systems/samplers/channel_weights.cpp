#include <clockrace/systems/samplers/channel_weights.hpp>

namespace clockrace {

void ChannelWeights::reset(const World& world) {
  const std::size_t groups = world.plan->channels.owners.size();
  selector_.reset(world.plan->method, groups);
  clocks_.assign(world.plan->clock_for_each_channel() ? groups : 0, {});
}

[[gnu::always_inline]] inline void ChannelWeights::aim(World& world, std::uint32_t channel, double left,
                                                       double weight) {
  if (left == 0 && weight > 0) left = world.exponential_for(world.plan->channels.instances[channel]);
  clocks_[channel] = {weight > 0 ? end_of_wait(world.present(), left / weight) : FineTime{infinity}, left};
  world.enqueue(clocks_[channel].due, Entrant::channel, channel);
}

// The next-reaction method keeps what is left of the variate (Anderson 2007). The others draw a new one.
void ChannelWeights::retime(World& world, std::uint32_t channel, double weight) {
  const ChannelClock& clock = clocks_[channel];
  const double old = selector_.weight(channel);
  if (weight == old) return;
  const double left = clock.due.time < infinity ? std::max(0.0, clock.due - world.present()) * old : clock.left;
  aim(world, channel, world.plan->method == Method::next_reaction ? left : 0, weight);
}

double ChannelWeights::restart(World& world, std::uint32_t channel, bool wanted) {
  const double weight = selector_.weight(channel);
  aim(world, channel, 0, weight);
  return wanted ? weight * world.uniform_for(world.plan->channels.instances[channel]) : 0;
}

void ChannelWeights::redraw_all(World& world) {
  for (std::uint32_t channel = 0; channel < clocks_.size(); ++channel)
    aim(world, channel, 0, selector_.weight(channel));
}

}  // namespace clockrace
