// A context's samplers that keep no firing times, and draw the next firing anew at each step.
#pragma once

#include <clockrace/components/method.hpp>
#include <clockrace/systems/queues/due_clock.hpp>
#include <clockrace/systems/samplers/selector.hpp>

namespace clockrace::detail {

// One of first_reaction, direct, composition_rejection and rssa. A clock keeps the channel that add() gives it.
// Channels are reused, so the structures are as large as the most clocks held at once.
class StepwiseSampler {
 public:
  explicit StepwiseSampler(Sampler method) : method_(method) { clear(); }

  Sampler method() const { return method_; }
  bool empty() const { return channels_.size() == vacant_.size(); }
  void clear();

  // The new clock's rate is 0.
  std::uint32_t add(std::uint32_t clock);
  // Only rssa reads `bound`. If it is below the rate, rssa brackets the rate itself.
  void set_rate(std::uint32_t channel, double rate, double bound);
  void remove(std::uint32_t channel);

  // Each of these replaces `first` if one of its clocks fires sooner.
  void race_rates(double now, SplitMix& variates, DueClock& first) const;
  // firing_time(clock, exponential) draws one clock by inversion. Of those that draw the very same time, any may win.
  template <class FiringTime>
  void race_each(FiringTime firing_time, SplitMix& variates, DueClock& first) const {
    double equals = 0;  // how many of its clocks have drawn the time of `first`
    for (const Channel& channel : channels_) {
      if (channel.clock == vacant) continue;
      const double time = firing_time(channel.clock, variates.exponential());
      if (time < first.time) {
        first = {time, channel.clock};
        equals = 1;
      } else if (time == first.time && equals > 0) {
        equals += 1;
        if (variates.uniform() * equals < 1) first.clock = channel.clock;
      }
    }
  }

 private:
  static constexpr std::uint32_t vacant = ~std::uint32_t{0};
  struct Channel {
    double rate;
    std::uint32_t clock;
  };

  Sampler method_;
  std::vector<Channel> channels_;
  std::vector<std::uint32_t> vacant_;
  Selector selector_;
};

}  // namespace clockrace::detail
