#include <clockrace/runtime/filter/cohort_weigher.hpp>

#include <clockrace/systems/messages/failure.hpp>
#include <clockrace/systems/observations/observation_law.hpp>

namespace clockrace {

std::vector<BatchPlan> plan_weighing(const Net& net) {
  constexpr std::size_t most_elements = 4096;
  std::vector<BatchPlan> plans;
  const Observer observer(net);
  for (const Observer::File& file : observer.files()) {
    std::vector<BatchPlan::Wanted> wanted;
    for (const std::uint32_t id : file.observations) {
      const Observation& observation = net.observations[id];
      const std::vector<Formula>& values = observation.law.values;
      if (is_joint(observation) || values.empty() || values.size() > 3 || observation.variable.elements > most_elements)
        return {};
      for (const Formula& value : values)
        wanted.push_back({id, &value, static_cast<std::uint32_t>(observation.variable.elements)});
    }
    plans.emplace_back(net, file.needs, wanted);
  }
  return plans;
}

CohortWeigher::CohortWeigher(const Net& net, const std::vector<BatchPlan>& plans, Observer& observer)
    : net_(net), plans_(plans), observer_(observer) {
  tables_.reserve(plans.size());
  for (const BatchPlan& plan : plans) tables_.emplace_back(plan.layout).reset(most_lanes);
}

void CohortWeigher::derive(std::size_t file, std::span<const double* const> slots, const double* origins,
                           std::size_t stride) {
  LaneTable& table = tables_[file];
  for (const Row input : plans_[file].inputs) {
    double* row = table.row(input);
    for (std::size_t lane = 0; lane < slots.size(); ++lane) row[lane] = slots[lane][input];
  }
  origins += observer_.files()[file].first_origin;
  for (const BatchPlan::Stage& stage : plans_[file].stages) {
    table.run(stage.program);
    for (const BatchPlan::Change& change : stage.changes) {
      const double* values = table.row(change.value);
      double* changes = table.row(change.slot);
      for (std::size_t lane = 0; lane < slots.size(); ++lane) changes[lane] = values[lane] - origins[lane * stride];
      ++origins;
    }
  }
}

void CohortWeigher::add_row(std::size_t file, std::uint32_t row, std::span<double> log_weights,
                            std::optional<DatumId>& impossible) {
  const BatchPlan::Output* outputs = plans_[file].outputs.data();
  std::array<double, most_lanes> densities{};
  for (const std::uint32_t id : observer_.files()[file].observations) {
    const Observation& observation = net_.observations[id];
    const std::size_t elements = observation.variable.elements, values = observation.law.values.size();
    for (std::uint32_t k = 0; k < elements; ++k) {
      const double datum = observation.data[row * elements + k];
      if (std::isnan(datum)) continue;
      const auto value = [&](std::size_t v) {
        return tables_[file].row(outputs[std::min(v, values - 1) * elements + k].row);
      };
      observer_.densities(observation, datum, {value(0), value(1), value(2)},
                          std::span(densities).first(log_weights.size()));
      bool rules_out = false;
      for (std::size_t lane = 0; lane < log_weights.size(); ++lane) {
        rules_out |= (densities[lane] == -infinity) & (log_weights[lane] > -infinity);
        log_weights[lane] += densities[lane];
      }
      if (rules_out) impossible = std::max(impossible, std::optional(DatumId{id, k}));
    }
    outputs += values * elements;
  }
}

bool CohortWeigher::weigh(const Visit& visit, std::span<const double* const> slots, double* origins, std::size_t stride,
                          double* log_weights, std::optional<DatumId>& impossible) {
  const std::span<double> totals(log_weights, slots.size());
  std::ranges::fill(totals, 0);
  try {
    for (std::size_t file = 0; file < plans_.size(); ++file) {
      if (visit.rows[file] == none) continue;
      derive(file, slots, origins, stride);
      if (visit.rows[file] < net_.data[file].observed) add_row(file, visit.rows[file], totals, impossible);
    }
  } catch (const PathFailure&) {
    return false;
  }
  if (!std::ranges::all_of(totals, [](double total) { return total < infinity; })) return false;
  for (std::size_t file = 0; file < plans_.size(); ++file) {
    if (visit.rows[file] == none) continue;
    double* origin = origins + observer_.files()[file].first_origin;
    for (const BatchPlan::Stage& stage : plans_[file].stages) {
      for (const BatchPlan::Change& change : stage.changes) {
        const double* values = tables_[file].row(change.value);
        for (std::size_t lane = 0; lane < slots.size(); ++lane) origin[lane * stride] = values[lane];
        ++origin;
      }
    }
  }
  return true;
}

}  // namespace clockrace
