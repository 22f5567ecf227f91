// Standard variates for scalar code, drawn many at a time with SIMD.
#pragma once

#include <clockrace/components/random_stream.hpp>

#include <span>

namespace clockrace {

// The sequence is a function of the seed and of the calls made, and is the same on AVX2 and AVX-512.
// It is plain data: a copy repeats the original's draws.
class Variates {
 public:
  // Bulk draws come in multiples of this.
  static constexpr std::size_t batch = 16;

  explicit Variates(const Stream& stream = {1, 2, 3, 4}) { seed(stream); }

  // Cheap: nothing is computed until the first draw.
  void seed(const Stream& stream) {
    seed_ = stream;
    started_ = false;
    left_.fill(0);
  }

  double uniform() { return take(Kind::uniform); }  // in (0, 1)
  double exponential() { return take(Kind::exponential); }
  double log_exponential() { return take(Kind::log_exponential); }
  double normal() { return take(Kind::normal); }

  void uniforms(std::span<double> out) { fill(Kind::uniform, out); }
  void exponentials(std::span<double> out) { fill(Kind::exponential, out); }
  void log_exponentials(std::span<double> out) { fill(Kind::log_exponential, out); }
  void normals(std::span<double> out) { fill(Kind::normal, out); }

  enum class Kind { uniform, exponential, log_exponential, normal };

 private:
  static constexpr std::size_t kinds = 4, pool_size = 64;

  double take(Kind kind) {
    const auto k = static_cast<std::size_t>(kind);
    if (left_[k] == 0) [[unlikely]] {
      fill(kind, pools_[k]);
      left_[k] = pool_size;
    }
    return pools_[k][--left_[k]];
  }
  void fill(Kind kind, std::span<double> out);

  WideStream wide_{};
  std::array<std::array<double, pool_size>, kinds> pools_{};
  std::array<std::uint32_t, kinds> left_{};
  Stream seed_{};
  bool started_ = false;
};

// The index at which the running sum of the weights passes `point`. A weight that is not positive is never chosen.
inline std::size_t index_at(std::span<const double> weights, double point) {
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    chosen = (point >= 0) & (weights[i] > 0) ? i : chosen;
    point -= weights[i];
  }
  return chosen;
}

// x = exp(offset + factor * x) for a multiple of Variates::batch values, within 2 ulp of the rounded argument's.
void exp_in_place(std::span<double> x, double factor, double offset);

}  // namespace clockrace
