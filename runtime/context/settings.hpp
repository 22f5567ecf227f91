// What a user tells a context: once, and for each clock. docs/contract.md says what each field means.
#pragma once

#include <clockrace/components/law.hpp>
#include <clockrace/components/method.hpp>
#include <clockrace/components/pace.hpp>
#include <clockrace/components/random_stream.hpp>

#include <optional>
#include <vector>

namespace clockrace {

struct ContextSettings {
  StreamAddress address;
  // With more than one, Context::route says which gets each clock.
  std::vector<Sampler> samplers{Sampler::automatic};
  double start_time = 0;
  // Each clock draws from a stream of its own, by inversion.
  bool common_random = false;
  // Keeps the path's log-likelihood. Alternatives turn it on.
  bool likelihood = false;
  // What a law given as a function is sampled at.
  std::vector<double> parameters;
  // Other values of the parameters, at which the same path is weighed.
  std::vector<std::vector<double>> alternatives;
  // The indices of the parameters by which the log-likelihood is differentiated.
  std::vector<std::size_t> scores;
  // Firings at one instant, beyond one for each clock enabled then, that count as an endless loop.
  std::uint64_t most_at_one_instant = 1'000'000;
};

struct ClockOptions {
  // By default now, or unchanged for a clock that is enabled already.
  std::optional<double> enabling_time;
  Pace pace;
  // For a clock that is enabled already: forget its draw rather than carry it.
  bool redraw = false;
  // Among clocks due at one instant.
  double priority = 0, weight = 1;
  // An upper bound on an exponential clock's rate, for rssa.
  std::optional<double> bound;
  // Names the clock's stream under common random numbers, in place of its key.
  std::optional<std::uint64_t> stream;
};

// What a function of the parameters returns when the pace depends on them too.
struct PacedLaw {
  Law law;
  Pace pace;
};

}  // namespace clockrace
