#pragma once

#include <clockrace/systems/clocks/fresh_future.hpp>

namespace clockrace {

// One replicate's draws from one law, made many at a time with SIMD: a few at first, and more as the replicate goes on.
// Those of an arrival process are its gaps, in order.
class DrawBuffer {
 public:
  // Forgets the law, and what is left of its draws.
  void reset() {
    next_ = size_ = 0;
    has_law_ = false;
  }

  bool has_law() const { return has_law_; }
  // An arrival process goes on from the phase, if one is given.
  void set_law(const Law& law, const std::vector<double>& phase = {});

  bool empty() const { return next_ == size_; }
  void refill(Variates& variates);
  double take() { return values_[next_++]; }
  // What take() would give, for a caller that then says how many it has used.
  std::span<const double> ahead() const { return {values_.data() + next_, values_.data() + size_}; }
  void skip(std::uint32_t count) { next_ += count; }

  // The entry vector of the last gap taken if that is `under_way`, or else of the next. Empty for a renewal law.
  std::vector<double> phase(bool under_way) const;
  // A saved clock of the law. That of an arrival process must come before any other draw, and counts as taken.
  Clock revive(const SavedClock& saved, double now, Variates& variates);

 private:
  std::uint32_t next_ = 0, size_ = 0;
  bool has_law_ = false;
  std::array<double, 128> values_{};
  Law law_;
  std::vector<double> first_phase_, end_phase_;  // before and after the values
};

}  // namespace clockrace
