#include <clockrace/runtime/fit/target.hpp>

#include <clockrace/systems/random.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

// Fewer leave the lanes empty.
constexpr std::uint64_t particle_step = 32;

// The limit of events starts here. It is kept this many times above those of any filter that comes so near the best.
constexpr double first_most_events = 1e4, room_for_events = 100, near_the_best = 10;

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
      has_noise_(filter.has_noise(true)),
      is_tuned_(has_noise_ && particles == 0),
      particles_(is_tuned_ ? particle_step : particles),
      most_events_(is_exact(filter.net().method) ? first_most_events : infinity) {
  if (!has_noise_) particles_ = 1;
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

std::vector<FilterResult> FitTarget::run(std::vector<FilterRequest>& requests) {
  while (true) {
    for (FilterRequest& request : requests) request.most_events = most_events_;
    std::vector<FilterResult> results = run_(requests);
    if (2 * std::ranges::count(results, true, &FilterResult::is_cut_short) <= std::ssize(results)) {
      take_note(results);
      return results;
    }
    most_events_ *= room_for_events;
  }
}

void FitTarget::take_note(const std::vector<FilterResult>& results) {
  for (const FilterResult& result : results) best_ = std::max(best_, result.log_likelihood);
  for (const FilterResult& result : results) {
    if (failures == 0) first_failure = result.first_failure;
    failures += result.failures;
    if (result.log_likelihood > best_ - near_the_best)
      most_events_ = std::max(most_events_, room_for_events * result.events);
    if (result.log_likelihood == -infinity && !result.is_cut_short &&
        (!furthest_ || std::pair(furthest_->pause, furthest_->datum) < std::pair(result.pause, result.datum)))
      furthest_ = result;
  }
}

std::vector<FilterResult> FitTarget::trace(std::span<const Point> points, std::span<const std::uint32_t> lineages) {
  std::vector<FilterRequest> requests;
  for (const Point& point : points)
    requests.push_back(
        {scenario_, point.seed, particles_, point.normals, lineages[requests.size()], point.most_events});
  return run_(requests);
}

void FitTarget::evaluate(std::span<Point> points) {
  std::vector<FilterRequest> requests;
  for (const Point& point : points) requests.push_back(request(point.normals));
  const std::vector<FilterResult> results = run(requests);
  for (std::size_t k = 0; k < points.size(); ++k) {
    points[k].log_likelihood = results[k].log_likelihood;
    points[k].seed = requests[k].seed;
    points[k].most_events = requests[k].most_events;
  }
}

LikelihoodEstimate FitTarget::estimate(const Normals& normals) {
  return ReplicatedFilters(filter_, run_, {.scenario = scenario_, .normals = normals}, seeds_).estimate(0);
}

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
