#pragma once

#include <clockrace/systems/lanes/kernels.hpp>

#include <array>

namespace clockrace {

// The waits and uniforms of a lone lane's coming steps.
class LoneDraws {
 public:
  void reset() { next_ = end_ = 0; }

  // Draws from the generator in the four rows at `stream`, so that at least `count` steps, up to 128, are at hand.
  void prepare(std::size_t count, double* stream) {
    if (next_ + count <= end_) [[likely]]
      return;
    for (auto* values : {&waits_, &uniforms_})
      std::copy(values->begin() + next_, values->begin() + end_, values->begin());
    end_ -= next_;
    next_ = 0;
    draw_ahead(stream, &waits_[end_], &uniforms_[end_], batch);
    end_ += batch;
  }

  const double* waits() const { return &waits_[next_]; }
  const double* uniforms() const { return &uniforms_[next_]; }
  void use(std::size_t count) { next_ += count; }

 private:
  static constexpr std::size_t batch = 2 * most_lanes, room = 2 * batch;

  std::array<double, room + 1> waits_{}, uniforms_{};
  std::size_t next_ = 0, end_ = 0;
};

}  // namespace clockrace
