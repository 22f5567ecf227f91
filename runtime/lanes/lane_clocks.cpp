#include <clockrace/runtime/lanes/lane_clocks.hpp>

#include <clockrace/systems/laws/arrivals.hpp>

#include <algorithm>

namespace clockrace {

void Durations::refill(std::size_t delay, const Net& net, Instance instance, State state, LawCache& cache,
                       Variates& variates) {
  Supply& supply = supplies_[delay];
  if (supply.size == 0) {
    try {
      supply.law = cache.current(net.families[instance.family].law, state, instance.row);
    } catch (const PathFailure& failure) {
      throw blame(net, instance, failure);
    }
    supply.phase.resize(phase_size(supply.law));
    if (!supply.phase.empty()) start_phase(supply.law, supply.phase);
  }
  supply.next = 0;
  supply.size =
      static_cast<std::uint32_t>(std::clamp<std::size_t>(2 * supply.size, Variates::batch, supply.values.size()));
  const std::span<double> values(supply.values.data(), supply.size);
  supply.phase.empty() ? draw_many(supply.law, variates, values)
                       : draw_gaps(supply.law, supply.phase, variates, values, {});
}

std::int64_t TokenNumbers::number(std::size_t place, double rank, bool taken) {
  Place& tokens = places_[place];
  while (static_cast<double>(tokens.present.size()) <= rank) tokens.present.push_back(tokens.arrived++);
  const auto token = tokens.present.begin() + static_cast<std::ptrdiff_t>(rank);
  const std::int64_t result = *token;
  if (taken) tokens.present.erase(token);
  return result;
}

}  // namespace clockrace
