#include <clockrace/runtime/fit/shared_fits.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/fit/early_model.hpp>
#include <clockrace/systems/firing/start.hpp>

#include <map>

namespace clockrace {

// Until the last observation a path runs with the fitted scenario's values of what is foreseen, and its own of the
// rest. So a scenario joins a fit only if it also records the same with those.
SharedFits share_fits(const Net& net, double last_observation) {
  if (net.layout.scenarios == 1) return {{0}, {0}, {std::vector<bool>(net.swept_slots.size())}};
  SharedFits shares;
  Graph graph;
  std::map<Signature, std::vector<std::uint32_t>> fits_by_law;
  for (std::uint64_t scenario = 0; scenario < net.layout.scenarios; ++scenario) {
    poll_interrupt();
    const std::vector<double> swept = swept_values(net, scenario);
    EarlyModel own(net, graph, swept, last_observation);
    const auto can_join = [&](std::uint32_t fit) {
      std::vector<double> mixed = swept;
      for (std::size_t k = 0; k < mixed.size(); ++k)
        if (shares.is_foreseen[fit][k]) mixed[k] = net.layout.swept[k].values[shares.fitted[fit]];
      return EarlyModel(net, graph, mixed, last_observation).bystanders() == own.bystanders();
    };
    std::vector<std::uint32_t>& fits = fits_by_law[own.law()];
    auto joined = std::ranges::find_if(fits, can_join);
    if (joined == fits.end()) {
      joined = fits.insert(joined, static_cast<std::uint32_t>(shares.fitted.size()));
      shares.fitted.push_back(scenario);
      shares.is_foreseen.push_back(own.foreseen());
    }
    shares.fit_of.push_back(*joined);
  }
  return shares;
}

}  // namespace clockrace
