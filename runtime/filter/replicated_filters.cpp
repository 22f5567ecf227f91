#include <clockrace/runtime/filter/replicated_filters.hpp>

#include <clockrace/systems/random.hpp>

namespace clockrace {
namespace {

// Of the finite ones.
double variance_of_logs(const std::vector<FilterResult>& results) {
  double count = 0, mean = 0, squares = 0;
  for (const FilterResult& result : results) {
    if (result.log_likelihood == -infinity) continue;
    const double deviation = result.log_likelihood - mean;
    mean += deviation / ++count;
    squares += deviation * (result.log_likelihood - mean);
  }
  return count > 1 ? squares / (count - 1) : 0;
}

}  // namespace

std::uint64_t FilterSeeds::next() { return derive_stream(address_, Purpose::filter, 2, used_++)[0]; }

std::vector<FilterResult> ReplicatedFilters::run(std::uint64_t particles, std::uint64_t filters) {
  std::vector<FilterRequest> requests(filters, model_);
  for (std::uint64_t k = 0; k < filters; ++k) {
    requests[k].seed = seeds_.next();
    requests[k].particles = particles / filters + (k < particles % filters);
  }
  return run_(requests);
}

// The sample's own variance misses a long tail that it has not yet met. So the se is also at least that of a mean of
// lognormal values with the variance of these logs.
LikelihoodEstimate ReplicatedFilters::combine(const std::vector<FilterResult>& results, std::uint64_t particles) const {
  LikelihoodEstimate estimate{.log_likelihood = -infinity, .se = NAN, .particles = particles};
  for (const FilterResult& result : results) {
    if (estimate.failures == 0) estimate.first_failure = result.first_failure;
    estimate.failures += result.failures;
  }
  const double greatest = std::ranges::max(results, {}, &FilterResult::log_likelihood).log_likelihood;
  if (greatest == -infinity) {
    estimate.impossible = filter_.explain(
        std::ranges::max(results, {}, [](const FilterResult& x) { return std::pair(x.pause, x.datum); }));
    return estimate;
  }
  const auto filters = static_cast<double>(results.size());
  double mean = 0, squares = 0;
  for (const FilterResult& result : results) mean += std::exp(result.log_likelihood - greatest) / filters;
  for (const FilterResult& result : results)
    squares += std::pow(std::exp(result.log_likelihood - greatest) / mean - 1, 2);
  estimate.log_likelihood = greatest + std::log(mean);
  if (filters == 1) return estimate;
  const double spread = variance_of_logs(results);
  const double lognormal = spread > 30 ? spread - std::log(filters) : std::log1p(std::expm1(spread) / filters);
  estimate.se = std::sqrt(std::max(squares / (filters - 1) / filters, lognormal));
  return estimate;
}

// Once a filter is large enough, its variance falls as its particles grow.
std::uint64_t ReplicatedFilters::particles_needed() {
  constexpr std::uint64_t first_size = 128, most_in_vain = 1 << 15;
  constexpr double margin = 1.5, trusted_se = 0.3;
  const std::uint64_t most = usual_filters * filter_.most_particles();
  for (std::uint64_t particles = usual_filters * first_size;; particles = std::min(most, 4 * particles)) {
    const LikelihoodEstimate pilot = combine(run(particles, usual_filters), particles);
    const bool is_in_vain = !pilot.impossible.empty();
    if (is_in_vain && (particles >= std::min(most, usual_filters * most_in_vain) || pilot.failures >= particles))
      return particles;
    if (is_in_vain || (pilot.se > trusted_se && particles < most)) continue;
    // So few filters tell their own variance only to a third.
    const LikelihoodEstimate second = combine(run(2 * particles, 2 * usual_filters), 2 * particles);
    const double variance = (pilot.se * pilot.se + 4 * std::pow(std::fmin(second.se, 1.0), 2)) / 3;
    const double factor =
        std::clamp(margin * variance / (wanted_se * wanted_se), 1.0, margin * std::pow(trusted_se / wanted_se, 2));
    return static_cast<std::uint64_t>(factor * static_cast<double>(particles));
  }
}

LikelihoodEstimate ReplicatedFilters::estimate(std::uint64_t particles, std::uint64_t filters) {
  if (!filter_.has_noise(!model_.normals.empty())) {
    LikelihoodEstimate exact = combine(run(1, 1), 1);
    if (exact.impossible.empty()) exact.se = 0;
    return exact;
  }
  if (particles == 0) particles = particles_needed();
  const std::uint64_t most = filter_.most_particles();
  filters = std::clamp(filters, (particles + most - 1) / most, particles);
  return combine(run(particles, filters), particles);
}

}  // namespace clockrace
