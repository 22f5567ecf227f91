#pragma once

#include <clockrace/systems/laws/law.hpp>

namespace clockrace {

// One replicate's draws from one law, made many at a time with SIMD: a few at first, and more as the replicate goes on.
// Those of an arrival process are its gaps, in order.
class DrawBuffer {
 public:
  // Forgets the law, and what is left of its draws.
  void reset() { next_ = size_ = 0; }

  bool started() const { return size_ > 0; }
  void start(const Law& law, Variates& variates);

  bool empty() const { return next_ == size_; }
  void refill(Variates& variates);
  double take() { return values_[next_++]; }
  // What take() would give, for a caller that then says how many it has used.
  std::span<const double> ahead() const { return {values_.data() + next_, values_.data() + size_}; }
  void skip(std::uint32_t count) { next_ += count; }

 private:
  std::uint32_t next_ = 0, size_ = 0;
  std::array<double, 128> values_{};
  Law law_;
  std::vector<double> phase_;
};

}  // namespace clockrace
