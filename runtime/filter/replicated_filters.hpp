// The likelihood from independent filters, whose spread gives its standard error.
#pragma once

#include <clockrace/runtime/filter/likelihood_estimate.hpp>
#include <clockrace/runtime/filter/particle_filter.hpp>

namespace clockrace {

// Gives the filters of one task their seeds, one after another.
class FilterSeeds {
 public:
  explicit FilterSeeds(StreamAddress address) : address_(address) {}
  std::uint64_t next();

 private:
  StreamAddress address_;
  std::uint64_t used_ = 0;
};

class ReplicatedFilters {
 public:
  static constexpr std::uint64_t usual_filters = 16;
  static constexpr double wanted_se = 0.05;

  // They are like `model`, but for their seeds and sizes.
  ReplicatedFilters(const ParticleFilter& filter, RunFilters run, FilterRequest model, FilterSeeds& seeds)
      : filter_(filter), run_(std::move(run)), model_(std::move(model)), seeds_(seeds) {}

  // With this many particles in all, or for 0 as many as pilot runs say that the wanted se takes. If nothing is
  // random, one particle gives the likelihood itself.
  LikelihoodEstimate estimate(std::uint64_t particles, std::uint64_t filters = usual_filters);

 private:
  std::vector<FilterResult> run(std::uint64_t particles, std::uint64_t filters);
  LikelihoodEstimate combine(const std::vector<FilterResult>& results, std::uint64_t particles) const;
  std::uint64_t particles_needed();

  const ParticleFilter& filter_;
  RunFilters run_;
  FilterRequest model_;
  FilterSeeds& seeds_;
};

}  // namespace clockrace
