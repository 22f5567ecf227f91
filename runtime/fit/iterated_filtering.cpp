#include <clockrace/runtime/fit/iterated_filtering.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

constexpr std::size_t searches = 4, passes = 50;
constexpr double first_step = 0.5, cooling = 0.85;

Spread spread_of_swarm(const std::vector<double>& swarm, std::size_t dimensions) {
  return spread_of(Eigen::Map<const Eigen::MatrixXd>(swarm.data(), static_cast<Eigen::Index>(dimensions),
                                                     static_cast<Eigen::Index>(swarm.size() / dimensions)));
}

// Steps as large as the swarm keep it about as wide as the likelihood's peak, whatever that width is.
std::vector<double> steps_for(const Spread& swarm, std::size_t pass) {
  const double least = first_step * std::pow(cooling, pass);
  return as_normals(swarm.root.rowwise().norm().cwiseMax(least).cwiseMin(first_step));
}

}  // namespace

Spread filter_iteratively(FitTarget& target) {
  const std::size_t dimensions = target.dimensions();
  const std::size_t size = std::max<std::size_t>(target.particles(), std::max<std::size_t>(2048, 256 * dimensions));
  std::vector<std::vector<double>> swarms(searches);
  for (std::vector<double>& swarm : swarms)
    swarm = as_normals(normal_vector(static_cast<Eigen::Index>(size * dimensions), target.variates()));

  std::vector<double> best(searches, -infinity);  // in the last few passes
  for (std::size_t pass = 0; pass < passes; ++pass) {
    target.show(fmt::format("pass {} of {} of iterated filtering", pass + 1, passes));
    std::vector<FilterRequest> requests;
    for (const std::vector<double>& swarm : swarms) {
      FilterRequest& request = requests.emplace_back(target.request({}));
      request.particles = size;
      request.swarm = swarm;
      request.steps = steps_for(spread_of_swarm(swarm, dimensions), pass);
    }
    std::vector<FilterResult> results = target.run(requests);
    for (std::size_t k = 0; k < searches; ++k) {
      if (!results[k].swarm.empty()) swarms[k] = std::move(results[k].swarm);
      if (pass + 5 >= passes) best[k] = std::max(best[k], results[k].log_likelihood);
    }
  }
  const auto winner = std::ranges::max_element(best);
  if (*winner == -infinity) target.give_up();
  return spread_of_swarm(swarms[winner - best.begin()], dimensions);
}

}  // namespace clockrace
