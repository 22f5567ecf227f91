#include <clockrace/systems/samplers/stepwise_sampler.hpp>

#include <clockrace/components/error.hpp>

#include <algorithm>

namespace clockrace {

namespace {

double next_time(double now, double total, Dice& dice) {
  if (total == never_time) throw RunError("the rates of the exponential clocks add up to more than a double can hold");
  return now + dice.exponential() / total;
}

}  // namespace

void StepwiseSampler::clear() {
  seats_.clear();
  vacant_.clear();
  tree_.reset(0);
  groups_.reset(0);
}

std::uint32_t StepwiseSampler::add(std::uint32_t clock) {
  if (!vacant_.empty()) {
    const std::uint32_t seat = vacant_.back();
    vacant_.pop_back();
    seats_[seat].clock = clock;
    return seat;
  }
  seats_.push_back({0, clock});
  if (method_ == Sampler::direct) {
    if (tree_.size() < seats_.size()) tree_.grow(std::max<std::size_t>(8, 2 * tree_.size()));
  } else {
    groups_.grow(seats_.size());
  }
  return static_cast<std::uint32_t>(seats_.size() - 1);
}

void StepwiseSampler::set_rate(std::uint32_t seat, double rate, double bound) {
  seats_[seat].rate = rate;
  if (method_ == Sampler::direct) {
    tree_.set(seat, rate);
  } else if (method_ == Sampler::composition_rejection) {
    groups_.set(seat, rate);
  } else if (method_ == Sampler::rssa) {
    const double held = groups_.weight(seat);
    if (bound >= rate) {
      groups_.set(seat, bound);
    } else if (rate > held || rate < 0.6 * held) {
      groups_.set(seat, std::min(1.25 * rate, std::numeric_limits<double>::max()));
    }
  }
}

void StepwiseSampler::remove(std::uint32_t seat) {
  set_rate(seat, 0, 0);
  seats_[seat].clock = vacant;
  vacant_.push_back(seat);
}

void StepwiseSampler::race_rates(double now, Dice& dice, DueClock& first) const {
  if (method_ == Sampler::rssa) return thin(now, dice, first);
  const bool direct = method_ == Sampler::direct;
  const double time = next_time(now, direct ? tree_.total() : groups_.total(), dice);
  if (time < first.time) first = {time, seats_[direct ? tree_.pick(dice) : groups_.pick(dice)].clock};
}

void StepwiseSampler::thin(double now, Dice& dice, DueClock& first) const {
  for (std::size_t tries = 64 + seats_.size(); tries > 0; --tries) {
    now = next_time(now, groups_.total(), dice);
    if (now >= first.time) return;
    const std::uint32_t seat = groups_.pick(dice);
    if (dice.uniform() * groups_.weight(seat) < seats_[seat].rate) {
      first = {now, seats_[seat].clock};
      return;
    }
  }
  // The bounds are far above the rates, which may all be 0. The clocks have no memory, so they can race from here.
  for (const Seat& seat : seats_)
    if (seat.rate > 0)
      if (const double time = now + dice.exponential() / seat.rate; time < first.time) first = {time, seat.clock};
}

}  // namespace clockrace
