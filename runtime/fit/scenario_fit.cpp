#include <clockrace/runtime/fit/scenario_fit.hpp>

#include <clockrace/runtime/fit/chains.hpp>
#include <clockrace/runtime/fit/iterated_filtering.hpp>
#include <clockrace/runtime/fit/maximum.hpp>
#include <clockrace/runtime/fit/tempering.hpp>
#include <clockrace/systems/expression/reads.hpp>
#include <clockrace/systems/laws/special/special.hpp>
#include <clockrace/systems/messages/naming.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

Normals find_maximum(FitTarget& target, FitSummary& summary) {
  Normals normals;
  if (target.dimensions() > 0 && target.has_noise()) {
    normals = maximise(target, filter_iteratively(target), summary);
  } else if (target.dimensions() > 0) {
    StepProposal proposal(target.dimensions());
    const std::vector<Point> points = temper(target, proposal);
    Spread start = proposal.spread();
    start.centre = as_vector(std::ranges::max(points, {}, &Point::log_likelihood).normals);
    normals = maximise(target, std::move(start), summary);
  }
  target.show("estimating the likelihood at its maximum");
  const LikelihoodEstimate estimate = target.estimate(normals);
  summary.log_likelihood = estimate.log_likelihood;
  summary.log_likelihood_se = estimate.se;
  return normals;
}

// The likelihood does not depend on a parameter that only the priors of others read.
void leave_open_hyperparameters(const Net& net, std::vector<FittedParameter>& parameters) {
  Formulas formulas = formulas_of_paths(net);
  for (const Setup& setup : net.setups)
    if (std::ranges::count(net.drawn_blocks, setup.steps.back().target.block) == 0) add_formulas(setup.steps, formulas);
  const std::vector<bool> is_read = blocks_read(net, formulas);
  auto parameter = parameters.begin();
  for (const std::uint32_t block : net.drawn_blocks)
    for (std::uint32_t k = 0; k < net.blocks[block].size; ++k, ++parameter)
      if (!is_read[block]) parameter->se = parameter->lower = parameter->upper = NAN;
}

ChainDraws draw_paths_at(FitTarget& target, const Normals& normals, std::uint64_t replicates, const FitOptions& options,
                         FitSummary& summary) {
  std::vector<Point> starts{{normals}};
  if (target.has_noise()) return run_chains(target, nullptr, starts, replicates, options, summary);
  target.evaluate(starts);
  if (starts[0].log_likelihood == -infinity) target.give_up();
  summary.particles = 1;
  summary.acceptance = summary.r_hat = 1;
  summary.effective_size = static_cast<double>(replicates);
  return {starts, std::vector<std::uint32_t>(replicates)};
}

void summarise_posterior(FitTarget& target, const ChainDraws& draws, std::vector<FittedParameter>& parameters) {
  std::vector<std::vector<double>> values;
  for (const Point& point : draws.points) values.push_back(target.parameters(point.normals));
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    Eigen::ArrayXd column(std::ssize(draws.point_of));
    std::ranges::transform(draws.point_of, column.begin(), [&](std::uint32_t point) { return values[point][p]; });
    std::sort(column.begin(), column.end());
    const Eigen::Index last = column.size() - 1;
    parameters[p].estimate = column.mean();
    parameters[p].se = std::sqrt((column - column.mean()).square().sum() / static_cast<double>(last));
    parameters[p].lower = column[last / 40];
    parameters[p].upper = column[last - last / 40];
  }
}

// A filter gives the same particles again from its seed, so the chains need not keep them.
std::vector<FittedPath> trace_paths(FitTarget& target, const ChainDraws& draws, std::uint64_t chains) {
  constexpr std::size_t batch = 256;
  std::vector<std::vector<std::uint32_t>> users(draws.points.size());
  for (std::uint32_t k = 0; k < draws.point_of.size(); ++k) users[draws.point_of[k]].push_back(k);
  std::vector<FittedPath> paths(draws.point_of.size());
  for (std::size_t first = 0; first < users.size(); first += batch) {
    target.show(fmt::format("tracing paths, {}% done", 100 * first / users.size()));
    const auto points = std::span(draws.points).subspan(first, std::min(batch, users.size() - first));
    std::vector<std::uint32_t> lineages;
    for (std::size_t p = 0; p < points.size(); ++p)
      lineages.push_back(static_cast<std::uint32_t>(users[first + p].size()));
    std::vector<FilterResult> results = target.trace(points, lineages);
    for (std::size_t r = 0; r < results.size(); ++r) {
      const Point& point = draws.points[first + r];
      if (results[r].log_likelihood != point.log_likelihood)
        throw RunError(
            "a filter gave another result from the same seed; were parts of the fit run by different builds, "
            "or on different kinds of processor?");
      for (std::size_t u = 0; u < users[first + r].size(); ++u) {
        const std::uint32_t replicate = users[first + r][u];
        paths[replicate] = {point.normals, point.seed, point.log_likelihood,
                            static_cast<std::uint32_t>(replicate % chains), std::move(results[r].lineages[u])};
      }
    }
  }
  return paths;
}

std::vector<double> draw_prior(FitTarget& target) {
  std::vector<Normals> draws(stored_prior_draws, Normals(target.dimensions()));
  for (std::size_t d = 0; d < target.dimensions(); ++d) {
    for (std::size_t k = 0; k < draws.size(); ++k) {
      draws[k][d] = kinds::normal_inverse(-std::log1p(-(static_cast<double>(k) + 0.5) / stored_prior_draws));
      const auto other = static_cast<std::size_t>(target.variates().uniform() * static_cast<double>(k + 1));
      std::swap(draws[k][d], draws[other][d]);
    }
  }
  std::vector<double> values;
  for (const Normals& normals : draws) std::ranges::copy(target.parameters(normals), std::back_inserter(values));
  return values;
}

}  // namespace

std::vector<std::string> fitted_names(const Net& net) {
  std::vector<std::string> names;
  for (std::size_t v = 0; v < net.drawn_blocks.size(); ++v)
    for (std::size_t k = 0; k < net.layout.extras[v].elements; ++k)
      names.push_back(element_name(net.layout, net.layout.extras[v], k));
  return names;
}

ScenarioFit fit_scenario(FitTarget& target, const Net& net, const FitOptions& options) {
  const std::uint64_t replicates = net.layout.replicates;
  ScenarioFit fit;
  FitSummary& summary = fit.summary;
  for (std::string& name : fitted_names(net)) summary.parameters.push_back({std::move(name)});
  ChainDraws draws;
  if (options.maximum || target.dimensions() == 0) {
    const Normals normals = options.maximum ? find_maximum(target, summary) : Normals();
    leave_open_hyperparameters(net, summary.parameters);
    draws = draw_paths_at(target, normals, replicates, options, summary);
  } else {
    StepProposal proposal(target.dimensions());
    const std::vector<Point> starts = temper(target, proposal);
    draws = run_chains(target, &proposal, starts, replicates, options, summary);
    summarise_posterior(target, draws, summary.parameters);
  }
  summary.failures = target.failures;
  summary.first_failure = target.first_failure;
  fit.paths = trace_paths(target, draws, options.chains);
  fit.prior = draw_prior(target);
  return fit;
}

}  // namespace clockrace
