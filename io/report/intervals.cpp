#include <clockrace/io/report/intervals.hpp>

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>

#include <algorithm>

namespace clockrace {
namespace {

using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

constexpr double tail = 0.025;

double sum_of_squares(const CellMoments& moments) {
  return moments.sd * moments.sd * (static_cast<double>(moments.count) - 1);
}

// The shares at which so many hits or more, and so many or fewer, have the chance `tail`.
Estimate exact_share(const CellMoments& moments) {
  const auto count = static_cast<double>(moments.count);
  const double hits = std::round(moments.mean * count), misses = count - hits;
  return {moments, hits == 0 ? 0 : boost::math::ibeta_inv(hits, misses + 1, tail, Policy()),
          misses == 0 ? 1 : boost::math::ibetac_inv(hits + 1, misses, tail, Policy())};
}

// Weights have long tails, so they need more than plain values do.
double least_weighted_terms(std::uint64_t count) { return std::min(100.0, static_cast<double>(count) / 2); }

}  // namespace

bool weights_are_degenerate(double effective_size, std::uint64_t replicates) {
  return effective_size < std::max(least_weighted_terms(replicates), static_cast<double>(replicates) / 10);
}

Doubt doubt_about(const CellMoments& moments, Support support) {
  if (moments.count < 2) return Doubt::none;
  if (!std::isfinite(moments.mean) || !std::isfinite(moments.error)) return Doubt::not_finite;
  if (support == Support::weighted && moments.effective_terms > 0 &&
      (moments.lacks_weight || moments.effective_terms < least_weighted_terms(moments.count)))
    return Doubt::degenerate_weights;
  if (moments.error == 0) return Doubt::no_spread;
  const double least = std::min(20.0, static_cast<double>(moments.count) / 4);
  // Each whole number that is not the commonest adds about 1 or more to the sum of squares.
  const bool few_differ = support == Support::whole && sum_of_squares(moments) < least;
  return moments.hits < least || few_differ ? Doubt::few_hits : Doubt::none;
}

// The sum of x (x - 1) is 0 for whole numbers only if they are binary, and for others only by a fluke.
bool looks_binary(const CellMoments& moments) {
  constexpr double enough = 30;
  const auto count = static_cast<double>(moments.count);
  const double hits = std::round(moments.mean * count), rounding = 1e-12 * count;
  return count >= enough && hits > 0 && hits < count && std::abs(moments.mean * count - hits) < rounding &&
         std::abs(sum_of_squares(moments) - hits * (count - hits) / count) < rounding;
}

Estimate Intervals::of(const CellMoments& moments, Support support) {
  if (support == Support::binary && moments.count > 0 && !std::isnan(moments.mean)) return exact_share(moments);
  const Doubt doubt = doubt_about(moments, support);
  if (moments.count < 2 || doubt != Doubt::none) return {moments, NAN, NAN, doubt};
  const double margin = t_quantile(moments.count) * moments.error;
  return {moments, moments.mean - margin, moments.mean + margin};
}

double Intervals::t_quantile(std::uint64_t count) {
  const auto [entry, is_new] = t_quantiles_.try_emplace(count);
  if (is_new)
    entry->second =
        quantile(boost::math::students_t_distribution<double, Policy>(static_cast<double>(count - 1)), 1 - tail);
  return entry->second;
}

}  // namespace clockrace
