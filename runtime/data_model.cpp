#include <clockrace/runtime/data_model.hpp>

#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/filter/replicated_filters.hpp>
#include <clockrace/runtime/model/limits.hpp>
#include <clockrace/runtime/planned_net.hpp>
#include <clockrace/runtime/study/parallel.hpp>
#include <clockrace/systems/firing/start.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

namespace clockrace {

std::vector<std::string> cautions_of(const std::vector<LikelihoodEstimate>& estimates, const FilterOptions& options) {
  constexpr std::size_t most = 10;
  std::vector<std::string> cautions;
  for (std::size_t scenario = 0; scenario < estimates.size(); ++scenario) {
    const LikelihoodEstimate& estimate = estimates[scenario];
    const std::string where = estimates.size() > 1 ? fmt::format("in scenario {}, ", scenario) : "";
    if (!estimate.impossible.empty()) cautions.push_back(where + estimate.impossible);
    if (estimate.failures > 0)
      cautions.push_back(fmt::format("{}{} failed, and counted as not fitting the data. The first: {}", where,
                                     counted(estimate.failures, "particle"), estimate.first_failure));
    if (options.particles == 0 && estimate.se > 2 * ReplicatedFilters::wanted_se)
      cautions.push_back(fmt::format("{}the standard error is still {:.2g} with {}; the model may fit the data badly",
                                     where, estimate.se, counted(estimate.particles, "particle")));
  }
  if (const std::size_t count = cautions.size(); count > most + 1) {
    cautions.resize(most);
    cautions.push_back(fmt::format("and {} more such", count - most));
  }
  return cautions;
}

DataModel::DataModel(const ModelDescription& description)
    : DataModel(description, lower_values(lower_shape(description), Task::filter), std::make_shared<SparsePlan>()) {}

DataModel::DataModel(const ModelDescription& description, Lowered lowered, std::shared_ptr<SparsePlan> sparse)
    : warnings(std::move(lowered.warnings)),
      planned_(std::make_unique<PlannedNet>(std::move(lowered.net), description, std::move(sparse))),
      filter_(std::make_unique<ParticleFilter>(planned_->running(), *planned_->driver)) {}

DataModel::DataModel(DataModel&&) noexcept = default;
DataModel::~DataModel() = default;

const ResultLayout& DataModel::layout() const { return planned_->net.layout; }

std::vector<LikelihoodEstimate> DataModel::log_likelihood(const FilterOptions& options) const {
  if (options.particles > limits::particles || options.filters == 0 || options.filters > limits::filters)
    throw InputError(
        fmt::format("there may be up to {} particles, in 1 to {} filters", limits::particles, limits::filters));
  std::vector<LikelihoodEstimate> estimates(layout().scenarios);
  const auto estimate = [&](std::size_t first, std::size_t last) {
    for (std::uint64_t scenario = first; scenario < last; ++scenario) {
      const RunFilters run = [&](const std::vector<FilterRequest>& requests) {
        std::vector<FilterResult> results = filter_->run(requests);
        for (const FilterResult& result : results)
          if (result.failures > 0 && !options.keep_going)
            throw RunError(result.first_failure +
                           (estimates.size() > 1 ? fmt::format(" of scenario {}", scenario) : ""));
        return results;
      };
      FilterSeeds seeds(address_of(planned_->net, options.seed, scenario * layout().replicates));
      estimates[scenario] =
          ReplicatedFilters(*filter_, run, {scenario}, seeds).estimate(options.particles, options.filters);
    }
  };
  with_threads(options.threads, [&] { for_each_range(estimates.size(), 1, estimate); });
  return estimates;
}

}  // namespace clockrace
