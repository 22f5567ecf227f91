// The density is proportional to age^(shape - 1) exp(-age / scale). Erlang's law has a whole shape.
#pragma once

#include <clockrace/systems/laws/kinds/defaults.hpp>

namespace clockrace::kinds {

// Marsaglia and Tsang (2000), for a shape from 1: the variate is d (1 + t)^3, where t is a normal variate over
// sqrt(9 d), and is kept if an exponential variate exceeds 3 d (t - t^2 / 2 + t^3 / 3 - log(1 + t)).
class GammaSampler {
 public:
  explicit GammaSampler(double shape) : d_(shape - 1.0 / 3), spread_(1 / sqrt(9 * d_)) {}

  // 0 if it is rejected.
  double attempt(double normal, double exponential) const {
    const double t = spread_ * normal, root = 1 + t, square = t * t;
    // The bracket is the integral of s^3 / (1 + s) from 0 to t, which is at most t^4 / (4 min(1, 1 + t)).
    const double bound = 0.75 * d_ * square * square;
    if (std::min(exponential, exponential * root) <= bound) [[unlikely]] {
      if (root <= 0 || exponential <= 3 * d_ * (t - square / 2 + square * t / 3 - log1p(t))) return 0;
    }
    return d_ * root * root * root;
  }

  double draw(Variates& variates) const {
    for (;;) {
      const double normal = variates.normal();
      if (const double x = attempt(normal, variates.exponential()); x > 0) return x;
    }
  }

 private:
  double d_, spread_;
};

// A shape below 1 is drawn as shape + 1, times a uniform variate to the power 1 / shape.
template <class T>
struct Gamma {
  T shape, scale;

  static constexpr std::string_view name = "gamma";
  static constexpr Signature signatures[] = {
      {{"shape"}, {"scale"}}, {{"shape"}, {"rate"}}, {{"shape"}, {"mean"}}, {{"mean"}, {"sd"}}};
  static Gamma from(std::size_t signature, const T* given) {
    if (signature == 1) return {given[0], 1 / given[1]};
    if (signature == 2) return {given[0], given[1] / given[0]};
    const T ratio = given[0] / given[1];
    return {ratio * ratio, given[1] / ratio};
  }

  T integrated_hazard(T age) const { return gamma_integrated_hazard(shape, age / scale); }
  double hazard(double age) const { return gamma_hazards(shape, age / scale).hazard / scale; }
  T log_density(T age) const { return log_power(age / scale, shape - 1) - age / scale - log_gamma(shape) - log(scale); }
  double inverse(double integrated) const { return scale * gamma_inverse(shape, integrated); }
  double mean() const { return shape * scale; }

  double draw(Variates& variates) const {
    const double x = scale * sampler().draw(variates);
    return shape < 1 ? x * exp(-variates.exponential() / shape) : x;
  }

  void draw_many(Variates& variates, std::span<double> out) const {
    const GammaSampler standard = sampler();
    std::array<double, 256> buffer;
    for (std::size_t first = 0; first < out.size(); first += buffer.size()) {
      const auto part = out.subspan(first, std::min(buffer.size(), out.size() - first));
      const auto extra = std::span(buffer).first(part.size());
      variates.normals(part);
      variates.exponentials(extra);
      for (std::size_t i = 0; i < part.size(); ++i) {
        const double x = standard.attempt(part[i], extra[i]);
        part[i] = scale * (x > 0 ? x : standard.draw(variates));
      }
      if (shape >= 1) continue;
      variates.exponentials(extra);
      exp_in_place(extra, -1 / shape, 0);
      for (std::size_t i = 0; i < part.size(); ++i) part[i] *= extra[i];
    }
  }

  GammaSampler sampler() const { return GammaSampler(shape < 1 ? shape + 1 : shape); }
};

template <class T>
struct Erlang : Gamma<T> {
  static constexpr std::string_view name = "erlang";
  static constexpr Parameter stages{"shape", Range::whole};
  static constexpr Signature signatures[] = {{stages, {"scale"}}, {stages, {"rate"}}, {stages, {"mean"}}};
  static Erlang from(std::size_t signature, const T* given) { return {Gamma<T>::from(signature, given)}; }
};

}  // namespace clockrace::kinds
