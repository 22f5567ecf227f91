// Paths that fit the data, each as what it takes to simulate it again.
#pragma once

#include <clockrace/components/random_stream.hpp>

#include <vector>

namespace clockrace {

// A particle of a filter, and its ancestors.
struct Lineage {
  std::vector<std::uint32_t> particles;  // by pause: which of the filter's led up to it
  double last_log_weight = 0;            // by which a second simulation is checked
};

// Whose draws a particle has on its way to a pause.
inline StreamAddress particle_address(std::uint64_t filter_seed, std::size_t pause, std::size_t particle) {
  return {filter_seed, pause, 0, particle + 1};
}

struct FittedPath {
  std::vector<double> normals;  // they stand for the parameters' draws
  std::uint64_t filter_seed = 0;
  double log_likelihood = 0;  // that filter's estimate
  std::uint32_t chain = 0;
  Lineage lineage;
};

// Scenarios that differ only after the last observation share a fit.
struct SharedFits {
  std::vector<std::uint32_t> fit_of;  // by scenario
  std::vector<std::uint64_t> fitted;  // by fit: its first scenario, whose values the filters have
  // By fit, and beside Net::swept_slots. A driver's bounds may read these before they matter, so until the last
  // observation they must have the values of the fitted scenario.
  std::vector<std::vector<bool>> is_foreseen;
};

struct FittedPaths {
  SharedFits shares;
  std::vector<std::vector<FittedPath>> paths;  // [fit][replicate]
};

}  // namespace clockrace
