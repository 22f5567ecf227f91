// What one run of a particle filter is asked, and what it gives. Both are plain data, which can be sent and stored.
#pragma once

#include <clockrace/components/fitted_paths.hpp>
#include <clockrace/systems/observations/observer.hpp>

#include <functional>

namespace clockrace {

struct FilterRequest {
  std::uint64_t scenario = 0, seed = 0, particles = 1;
  std::vector<double> normals;    // for the prior; without them each particle draws its own parameters
  std::uint32_t lineages = 0;     // how many to draw, each by the last weights
  double most_events = infinity;  // a particle that fires more often is cut short, and weighs nothing

  // Iterated filtering. Each particle has normals of its own, which take random steps with these sds in all.
  std::vector<double> swarm, steps;
};

struct FilterResult {
  double log_likelihood = 0;
  // If that is -inf: where no particle fitted. There is no datum if all failed.
  std::uint32_t pause = 0;
  std::optional<DatumId> datum;

  std::uint64_t failures = 0;  // particles that failed, and so weigh nothing
  std::string first_failure;

  double events = 0;          // of the last pause's heaviest particle
  bool is_cut_short = false;  // most particles were, at some pause

  std::vector<Lineage> lineages;
  std::vector<double> swarm;
};

// A result depends on its request alone, wherever and whenever it is run.
using RunFilters = std::function<std::vector<FilterResult>(const std::vector<FilterRequest>&)>;

}  // namespace clockrace
