#include <clockrace/systems/samplers/stepwise_sampler.hpp>

#include <clockrace/components/error.hpp>

#include <algorithm>

namespace clockrace::detail {

void StepwiseSampler::clear() {
  channels_.clear();
  vacant_.clear();
  selector_.reset(method_, BoundTree::fan);
}

std::uint32_t StepwiseSampler::add(std::uint32_t clock) {
  if (vacant_.empty()) {
    channels_.push_back({0, clock});
    selector_.grow(std::bit_ceil(channels_.size()));
    return static_cast<std::uint32_t>(channels_.size() - 1);
  }
  const std::uint32_t channel = vacant_.back();
  vacant_.pop_back();
  channels_[channel].clock = clock;
  return channel;
}

void StepwiseSampler::set_rate(std::uint32_t channel, double rate, double bound) {
  channels_[channel].rate = rate;
  double weight = rate;
  if (method_ == Sampler::rssa) {
    const double held = selector_.weight(channel);
    const bool holds = bound >= rate ? bound == held : rate <= held && rate >= 0.6 * held;
    if (holds) return;
    weight = bound >= rate ? bound : std::min(1.25 * rate, std::numeric_limits<double>::max());
  }
  selector_.set(channel, weight);
  selector_.settle();
}

void StepwiseSampler::remove(std::uint32_t channel) {
  set_rate(channel, 0, 0);
  channels_[channel].clock = vacant;
  vacant_.push_back(channel);
}

void StepwiseSampler::race_rates(double now, SplitMix& variates, DueClock& first) const {
  const double total = selector_.total();
  if (total == 0) return;
  if (total == never_time) throw RunError("the rates of the exponential clocks add up to more than a double can hold");
  for (std::size_t tries = 64 + channels_.size(); tries > 0; --tries) {
    now += variates.exponential() / total;
    if (now >= first.time) return;
    SumTree::Found candidate{};
    selector_.pick(variates, {&candidate, 1});
    if (const Channel& channel = channels_[candidate.index]; candidate.remainder < channel.rate) {
      first = {now, channel.clock};
      return;
    }
  }
  // The bounds are far above the rates, which may all be 0. The clocks have no memory, so they can race from here.
  for (const Channel& channel : channels_) {
    const double time = channel.rate > 0 ? now + variates.exponential() / channel.rate : never_time;
    if (time < first.time) first = {time, channel.clock};
  }
}

}  // namespace clockrace::detail
