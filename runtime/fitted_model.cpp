#include <clockrace/runtime/fitted_model.hpp>

#include <clockrace/runtime/fit/fit_arrays.hpp>
#include <clockrace/runtime/fit/shared_fits.hpp>
#include <clockrace/runtime/jobs/visit_recorder.hpp>
#include <clockrace/runtime/model/limits.hpp>
#include <clockrace/runtime/planned_net.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

void check(const Net& net, const FitOptions& options, std::uint64_t most_particles) {
  if (options.chains < 2 || options.chains > limits::chains)
    throw InputError(fmt::format("a fit has from 2 to {} chains, not {}", limits::chains, options.chains));
  if (options.particles > most_particles)
    throw InputError(fmt::format("a filter of this model may have up to {} particles", with_commas(most_particles)));
  if (net.layout.replicates > limits::fitted_replicates)
    throw InputError(fmt::format("a fit gives up to {} replicates", with_commas(limits::fitted_replicates)));
  const Prior prior(net);
  if (const std::size_t most = options.maximum ? limits::maximised_draws : limits::fitted_draws; prior.size() > most)
    throw InputError(fmt::format("the parameters have {}, and {} takes up to {}", counted(prior.size(), "draw"),
                                 options.maximum ? "the search for a maximum" : "a fit", most));
  if (const Setup* discrete = options.maximum ? prior.discrete() : nullptr)
    throw InputError(
        discrete->source,
        fmt::format("parameter '{}': a maximum is sought over continuous values, and this draw is discrete; "
                    "put its values in a [sweep], or fit the posterior",
                    discrete->name));
}

}  // namespace

struct FittedModel::Parts {
  SamplePlan samples;
  FittedPaths paths;
  std::vector<FitSummary> summaries;
};

FittedModel::FittedModel(const DataModel& model, const FitOptions& options)
    : model_(model), options_(options), layout_(model.layout()) {
  const PlannedNet& planned = model.planned();
  check(planned.running(), options, model.filter().most_particles());
  parts_.reset(new Parts{SamplePlan(planned.running(), *planned.driver)});
  layout_.extras.push_back({.name = "outcome/chain", .whole = true});
  layout_.extras.push_back({.name = "outcome/log_likelihood"});
  layout_.fit = fmt::format("{}, {} chains", options.maximum ? "maximum" : "posterior", options.chains);
  if (options.particles > 0) layout_.fit += ", " + counted(options.particles, "particle");
  if (options.iterations > 0) layout_.fit += ", at most " + counted(options.iterations, "iteration");
}

FittedModel::~FittedModel() = default;

void FittedModel::fit(std::uint64_t seed, const RunFilters& run,
                      const std::function<void(const std::string&)>& show_activity) {
  const ParticleFilter& filter = model_.filter();
  const Net& net = filter.net();
  const Timeline& timeline = filter.timeline();
  const SharedFits shares = share_fits(model_.planned().net, timeline.visits[timeline.pauses.back()].time);
  std::vector<ScenarioFit> fits;
  for (const std::uint64_t scenario : shares.fitted) {
    const std::string title =
        shares.fitted.size() > 1 ? fmt::format("Fit {} of {}: ", fits.size() + 1, shares.fitted.size()) : "Fitting: ";
    FitTarget target(filter, run, address_of(net, seed, scenario * layout_.replicates), scenario, options_.particles,
                     [&](const std::string& activity) { show_activity(title + activity); });
    fits.push_back(fit_scenario(target, net, options_));
  }
  layout_.arrays = model_.layout().arrays;
  std::ranges::move(fit_arrays(fits, shares.fit_of, options_.maximum), std::back_inserter(layout_.arrays));
  parts_->paths = {shares};
  parts_->summaries.clear();
  for (ScenarioFit& fit : fits) {
    parts_->paths.paths.push_back(std::move(fit.paths));
    parts_->summaries.push_back(std::move(fit.summary));
  }
}

const std::vector<FitSummary>& FittedModel::summaries() const { return parts_->summaries; }
const std::vector<std::uint32_t>& FittedModel::fit_of_scenarios() const { return parts_->paths.shares.fit_of; }

std::vector<std::string> FittedModel::cautions() const {
  std::vector<std::string> cautions;
  for (std::size_t k = 0; k < summaries().size(); ++k) {
    const FitSummary& summary = summaries()[k];
    const std::string name =
        summaries().size() > 1 ? fmt::format("the fit of scenario {}", parts_->paths.shares.fitted[k]) : "the fit";
    if (summary.failures > 0)
      cautions.push_back(fmt::format("in {}, {} failed, and counted as not fitting the data. The first: {}", name,
                                     counted(summary.failures, "particle"), summary.first_failure));
    if (!summary.shortfall.empty())
      cautions.push_back(fmt::format("{} has not converged: {}", name, summary.shortfall));
  }
  return cautions;
}

std::size_t FittedModel::lanes() const { return model_.planned().driver->lanes(); }

std::unique_ptr<Worker> FittedModel::make_worker() const {
  const PlannedNet& planned = model_.planned();
  return make_visit_recorder(planned.running(), *planned.driver, parts_->samples, model_.filter().timeline(),
                             &parts_->paths);
}

}  // namespace clockrace
