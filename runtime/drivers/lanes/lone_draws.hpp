#pragma once

#include <clockrace/systems/lanes/kernels.hpp>

#include <array>

namespace clockrace {

// The waits and uniforms of a lone lane's coming steps.
class LoneDraws {
 public:
  void reset() {
    next_ = end_ = 0;
    batch_ = 32;
  }

  // Draws from the generator in the four rows at `stream`, so that at least `count` steps, a power of two up to 128,
  // are at hand.
  void prepare(std::size_t count, double* stream) {
    if (next_ + count <= end_) [[likely]]
      return;
    for (auto* values : {&waits_, &uniforms_})
      std::copy(values->begin() + next_, values->begin() + end_, values->begin());
    end_ -= next_;
    next_ = 0;
    const std::size_t more = std::max(batch_, count);
    draw_ahead(stream, &waits_[end_], &uniforms_[end_], more);
    end_ += more;
    batch_ = std::min(2 * batch_, largest_batch);
  }

  const double* waits() const { return &waits_[next_]; }
  const double* uniforms() const { return &uniforms_[next_]; }
  void use(std::size_t count) { next_ += count; }

 private:
  static constexpr std::size_t largest_batch = 2 * most_lanes, room = 2 * largest_batch;

  std::array<double, room + 1> waits_{}, uniforms_{};
  std::size_t next_ = 0, end_ = 0, batch_ = 0;
};

}  // namespace clockrace
