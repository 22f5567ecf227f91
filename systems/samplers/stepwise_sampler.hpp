// The samplers that keep no firing times, and draw the next firing anew at each step.
#pragma once

#include <clockrace/systems/queues/dice.hpp>
#include <clockrace/systems/samplers/composition_rejection.hpp>
#include <clockrace/systems/samplers/sampler.hpp>

namespace clockrace {

// One of first_reaction, direct, composition_rejection and rssa. A clock keeps the seat that add() gives it. Seats are
// reused, so the structures are as large as the most clocks held at once.
class StepwiseSampler {
 public:
  explicit StepwiseSampler(Sampler method) : method_(method) {}

  Sampler method() const { return method_; }
  bool empty() const { return seats_.size() == vacant_.size(); }
  void clear();

  // The new clock's rate is 0.
  std::uint32_t add(std::uint32_t clock);
  // Only rssa reads `bound`. If it is below the rate, rssa brackets the rate itself.
  void set_rate(std::uint32_t seat, double rate, double bound);
  void remove(std::uint32_t seat);

  // Each of these replaces `first` if one of its clocks fires sooner.
  void race_rates(double now, Dice& dice, DueClock& first) const;
  // firing_time(clock, exponential) draws one clock by inversion. Of those that draw the very same time, any may win.
  template <class FiringTime>
  void race_each(FiringTime firing_time, Dice& dice, DueClock& first) const {
    double equals = 0;  // how many of its clocks have drawn the time of `first`
    for (const Seat& seat : seats_) {
      if (seat.clock == vacant) continue;
      const double time = firing_time(seat.clock, dice.exponential());
      if (time < first.time) {
        first = {time, seat.clock};
        equals = 1;
      } else if (time == first.time && equals > 0 && dice.uniform() * ++equals < 1) {
        first.clock = seat.clock;
      }
    }
  }

 private:
  static constexpr std::uint32_t vacant = ~std::uint32_t{0};
  struct Seat {
    double rate;
    std::uint32_t clock;
  };

  void thin(double now, Dice& dice, DueClock& first) const;

  Sampler method_;
  std::vector<Seat> seats_;
  std::vector<std::uint32_t> vacant_;
  SumTree tree_;
  CompositionRejection groups_;
};

}  // namespace clockrace
