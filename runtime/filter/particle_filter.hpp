// The bootstrap filter. Its estimate of the likelihood is unbiased.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>
#include <clockrace/runtime/filter/requests.hpp>

namespace clockrace {

// Any thread may use it. It keeps its drivers and its memory from one run to the next.
class ParticleFilter {
 public:
  // Both must outlive it.
  ParticleFilter(const Net& net, const DriverPlan& plan);
  ~ParticleFilter();

  const Net& net() const { return net_; }
  const Timeline& timeline() const { return timeline_; }

  // Whether two particles may differ.
  bool has_noise(bool parameters_given) const;
  // The most that a filter should have, for memory and the cache. It depends on the model alone.
  std::uint64_t most_particles() const;

  // Side by side, on the calling thread's arena.
  std::vector<FilterResult> run(const std::vector<FilterRequest>& requests) const;

  // Why the likelihood is 0.
  std::string explain(const FilterResult& impossible) const;

 private:
  class Run;
  struct Pools;

  const Net& net_;
  const DriverPlan& plan_;
  Timeline timeline_;
  std::size_t origins_;
  std::vector<bool> initial_only_;  // by normal value of the prior
  bool has_random_paths_;
  std::unique_ptr<Pools> pools_;
};

}  // namespace clockrace
