// 95% confidence intervals for means, and the reasons to withhold one. docs/analysis.md gives the rules.
#pragma once

#include <clockrace/io/report/sample.hpp>

#include <map>

namespace clockrace {

// Why an estimate has no interval, or for the last three no value.
enum class Doubt {
  none,
  not_finite,
  no_spread,
  few_hits,
  no_hits,
  degenerate_weights,
  no_paths,
  correlated_batches,
  stopped_early,
  unpaired,
  no_variance,
  not_differentiable,
  direct_use_unknown,
};

struct Estimate : CellMoments {
  double low = NAN, high = NAN;
  Doubt doubt = Doubt::none;
};

inline void withhold(Estimate& estimate, Doubt doubt) {
  if (doubt == Doubt::none) return;
  estimate.low = estimate.high = NAN;
  estimate.doubt = doubt;
}

// What is known of the values, apart from the sample.
enum class Support {
  real,
  whole,
  binary,
  weighted,  // each is a real number times an importance weight
};

// Whether the proposal is so far from the model that it may never have sampled paths which matter to a mean.
bool weights_are_degenerate(double effective_size, std::uint64_t replicates);

// Why Student's t cannot be trusted, if it cannot.
Doubt doubt_about(const CellMoments& moments, Support support);

// Whether the values are all 0 or 1, with both among so many that no other value is to be expected.
bool looks_binary(const CellMoments& moments);

class Intervals {
 public:
  // By Clopper and Pearson for binary values, and otherwise by Student's t.
  Estimate of(const CellMoments& moments, Support support);

 private:
  double t_quantile(std::uint64_t count);

  std::map<std::uint64_t, double> t_quantiles_;  // by the number of replicates
};

}  // namespace clockrace
