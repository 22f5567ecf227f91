// Spreads a fit's filters over the ranks. Rank 0 runs the fit, deals out each batch, and alone writes the result.
#pragma once

#include <clockrace/io/cluster/messenger.hpp>
#include <clockrace/io/result/run_study.hpp>
#include <clockrace/runtime/filter/particle_filter.hpp>

namespace clockrace {

// For archive.hpp.
void fields(auto& io, FilterRequest& x) {
  io(x.scenario, x.seed, x.particles, x.normals, x.lineages, x.most_events, x.swarm, x.steps);
}
void fields(auto& io, Lineage& x) { io(x.particles, x.last_log_weight); }
void fields(auto& io, DatumId& x) { io(x.observation, x.element); }
void fields(auto& io, FilterResult& x) {
  io(x.log_likelihood, x.pause, x.datum, x.failures, x.first_failure, x.events, x.is_cut_short, x.lineages, x.swarm);
}

class FilterLeader {
 public:
  // With no messenger it works alone. `study` is a fingerprint, which every rank must have.
  FilterLeader(const ParticleFilter& filter, Messenger* messenger, std::uint64_t study)
      : filter_(filter), messenger_(messenger), study_(study) {}

  // Throws RunError if another rank has failed, and Interrupted if one was cancelled.
  std::vector<FilterResult> run(const std::vector<FilterRequest>& requests);

  // It comes last, however the fit has ended. A second call does nothing.
  void dismiss();

 private:
  const ParticleFilter& filter_;
  Messenger* messenger_;
  std::uint64_t study_;
  std::size_t awaited_ = 0;  // replies; each batch has one
};

// What any other rank does, until it is dismissed.
void serve_filters(const ParticleFilter& filter, Messenger& messenger, std::uint64_t study, const Watch& watch);

}  // namespace clockrace
