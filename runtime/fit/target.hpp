// One scenario's likelihood, as a function of the standard normal values that stand for its parameters' draws.
#pragma once

#include <clockrace/runtime/filter/replicated_filters.hpp>
#include <clockrace/systems/firing/start.hpp>

namespace clockrace {

using Normals = std::vector<double>;

struct Point {
  Normals normals;
  double log_likelihood = 0;  // as the filter with this seed and limit estimates it
  std::uint64_t seed = 0;
  double most_events = infinity;
};

// Hears what a fit is doing, in a few words.
using ShowActivity = std::function<void(const std::string&)>;

class FitTarget {
 public:
  // `particles` is the number in each filter, or 0 if that is to be tuned.
  FitTarget(const ParticleFilter& filter, RunFilters run, StreamAddress address, std::uint64_t scenario,
            std::uint64_t particles, ShowActivity show);

  std::size_t dimensions() const { return starter_.prior().size(); }
  Variates& variates() { return variates_; }
  void show(const std::string& activity) const { show_(activity); }

  bool has_noise() const { return has_noise_; }
  std::uint64_t particles() const { return particles_; }
  // Within what is allowed. Returns whether the number has changed.
  bool set_particles(double particles);

  // Gives each point a fresh seed, and that filter's estimate.
  void evaluate(std::span<Point> points);
  // For other uses of the filter. A request has a fresh seed, and run() gives it its limit of events.
  FilterRequest request(const Normals& normals);
  std::vector<FilterResult> run(std::vector<FilterRequest>& requests);
  // Runs the filters of these points again, and draws so many lineages from each.
  std::vector<FilterResult> trace(std::span<const Point> points, std::span<const std::uint32_t> lineages);
  // With the usual standard error.
  LikelihoodEstimate estimate(const Normals& normals);

  // The elements of the drawn parameters. They are NaN where the prior fails.
  std::vector<double> parameters(const Normals& normals);

  // Throws RunError, which names the latest datum that no filter has got past.
  [[noreturn]] void give_up() const;

  std::uint64_t failures = 0;
  std::string first_failure;

 private:
  void take_note(const std::vector<FilterResult>& results);

  const ParticleFilter& filter_;
  RunFilters run_;
  ShowActivity show_;
  std::uint64_t scenario_;
  std::vector<double> swept_;
  FilterSeeds seeds_;
  Variates variates_;
  Starter starter_;
  std::optional<FilterResult> furthest_;  // of those that came to nothing
  bool has_noise_, is_tuned_;
  std::uint64_t particles_;

  // A prior may reach values at which a path explodes. So paths are cut short far beyond any that have fitted well.
  double most_events_;
  double best_ = -infinity;  // log-likelihood
};

}  // namespace clockrace
