#include <clockrace/runtime/fit/target.hpp>

#include <clockrace/systems/random.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

// Fewer leave the lanes empty.
constexpr std::uint64_t particle_step = 32;

}  // namespace

FitTarget::FitTarget(const ParticleFilter& filter, RunFilters run, StreamAddress address, std::uint64_t scenario,
                     std::uint64_t particles, ShowActivity show)
    : filter_(filter),
      run_(std::move(run)),
      show_(std::move(show)),
      scenario_(scenario),
      swept_(swept_values(filter.net(), scenario)),
      seeds_(address),
      variates_(derive_stream(address, Purpose::fit)),
      starter_(filter.net()),
      is_tuned_(particles == 0),
      particles_(is_tuned_ ? particle_step : particles) {
  if (!replicated(Normals(dimensions())).without_noise()) return;
  has_noise_ = is_tuned_ = false;
  particles_ = 1;
}

bool FitTarget::set_particles(double particles) {
  if (!is_tuned_) return false;
  const auto step = static_cast<double>(particle_step), most = static_cast<double>(filter_.most_particles());
  const auto allowed = static_cast<std::uint64_t>(std::clamp(step * std::ceil(particles / step), step, most));
  const bool changes = allowed != particles_;
  particles_ = allowed;
  return changes;
}

FilterRequest FitTarget::request(const Normals& normals) { return {scenario_, seeds_.next(), particles_, normals}; }

FilterRequest FitTarget::repetition(const Point& point) const {
  return {scenario_, point.seed, particles_, point.normals};
}

std::vector<FilterResult> FitTarget::run(const std::vector<FilterRequest>& requests) {
  std::vector<FilterResult> results = run_(requests);
  for (const FilterResult& result : results) {
    if (failures == 0) first_failure = result.first_failure;
    failures += result.failures;
    if (result.log_likelihood == -infinity &&
        (!furthest_ || std::pair(furthest_->pause, furthest_->datum) < std::pair(result.pause, result.datum)))
      furthest_ = result;
  }
  return results;
}

void FitTarget::evaluate(std::span<Point> points) {
  std::vector<FilterRequest> requests;
  for (const Point& point : points) requests.push_back(request(point.normals));
  const std::vector<FilterResult> results = run(requests);
  for (std::size_t k = 0; k < points.size(); ++k) {
    points[k].log_likelihood = results[k].log_likelihood;
    points[k].seed = requests[k].seed;
  }
}

ReplicatedFilters FitTarget::replicated(const Normals& normals) {
  return {filter_, run_, {.scenario = scenario_, .normals = normals}, seeds_};
}

LikelihoodEstimate FitTarget::estimate(const Normals& normals) { return replicated(normals).estimate(0); }

std::vector<double> FitTarget::parameters(const Normals& normals) {
  bool is_set_up = true;
  try {
    starter_.start({}, swept_, normals);
  } catch (const PathFailure&) {
    is_set_up = false;
  }
  std::vector<double> values;
  for (const std::uint32_t id : filter_.net().drawn_blocks) {
    const Block& block = filter_.net().blocks[id];
    for (std::uint32_t k = 0; k < block.size; ++k)
      values.push_back(is_set_up ? starter_.values()[block.first + k] : NAN);
  }
  return values;
}

void FitTarget::give_up() const {
  const std::string where = filter_.net().layout.scenarios > 1 ? fmt::format(" in scenario {}", scenario_) : "";
  throw RunError(fmt::format("cannot fit the data{}: {}{}", where,
                             dimensions() > 0 ? "at every value that was tried, " : "",
                             furthest_ ? filter_.explain(*furthest_) : "the likelihood is 0"));
}

}  // namespace clockrace
