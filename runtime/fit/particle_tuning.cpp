#include <clockrace/runtime/fit/particle_tuning.hpp>

namespace clockrace {
namespace {

struct Noise {
  double variance = 0, share_of_zeros = 0;
};

// From two filters at each of some points.
Noise measure(FitTarget& target, std::span<const Point> points) {
  constexpr std::size_t pairs = 32;
  std::vector<Point> twins;
  for (std::size_t k = 0; k < pairs; ++k) twins.insert(twins.end(), 2, points[k * points.size() / pairs]);
  target.evaluate(twins);
  Noise noise;
  double finite_pairs = 0;
  for (std::size_t k = 0; k < twins.size(); ++k) {
    noise.share_of_zeros += twins[k].log_likelihood == -infinity ? 0.5 / pairs : 0;
    const double difference = twins[k].log_likelihood - twins[k ^ 1].log_likelihood;
    if (k % 2 == 0 || !std::isfinite(difference)) continue;
    noise.variance += difference * difference / 2;
    ++finite_pairs;
  }
  noise.variance = finite_pairs > 0 ? noise.variance / finite_pairs : infinity;
  return noise;
}

}  // namespace

// The variance falls as 1 / particles, or faster while it is large.
double tune_particles(FitTarget& target, std::span<const Point> points, NoiseGoal goal) {
  constexpr double most_growth = 4, too_noisy = 1.4, too_quiet = 0.4;
  if (!target.has_noise()) return 0;
  for (bool has_grown = false;; has_grown = true) {
    const Noise noise = measure(target, points);
    const auto particles = static_cast<double>(target.particles());
    const double excess = noise.share_of_zeros > goal.share_of_zeros ? most_growth : noise.variance / goal.variance;
    if (excess > too_noisy && target.set_particles(particles * std::min(excess, most_growth))) continue;
    if (excess < too_quiet && !has_grown && noise.share_of_zeros == 0 && target.set_particles(particles / 2))
      return 2 * noise.variance;
    return noise.variance;
  }
}

}  // namespace clockrace
