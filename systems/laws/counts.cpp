#include <clockrace/systems/laws/counts.hpp>

#include <clockrace/systems/laws/kinds/kind.hpp>
#include <clockrace/systems/laws/special/special.hpp>

#include <algorithm>
#include <cassert>

namespace clockrace {
namespace {

// From this mean on, rejection's constants hold.
constexpr double least_rejection_mean = 10;

// log P(count) under a Poisson law. The count's `excess` over the mean is passed too, as neither may hold it exactly.
// Large counts take the saddle-point form (Loader 2000), in which nothing large cancels.
double log_poisson(double count, double mean, double excess) {
  if (count == 0) return -mean;
  if (count < 16 || mean < 1e-6) return count * std::log(mean) - mean - kinds::log_gamma(count + 1);
  const double x = excess / mean, inverse = 1 / count, square = inverse * inverse;
  const double deviance = std::abs(x) < 1e-4 ? excess * x * (0.5 - x * (1.0 / 6 - x / 12))
                                             : count * (x < -0.5 ? std::log(count / mean) : std::log1p(x)) - excess;
  const double stirling = inverse * (1.0 / 12 - square * (1.0 / 360 - square * (1.0 / 1260 - square / 1680)));
  return -deviance - stirling - 0.5 * std::log(count) - kinds::log_root_two_pi;
}

// A binomial mass is a ratio of Poisson masses. q is 1 - p, which either may not hold exactly.
double log_binomial(double successes, double failures, double p, double q) {
  const double n = successes + failures, excess = p < q ? successes - n * p : n * q - failures;
  return log_poisson(successes, n * p, excess) + log_poisson(failures, n * q, -excess) - log_poisson(n, n, 0);
}

// Inversion from 0 upward, where P(k) = P(k - 1) ratio(k). Rounding may leave a sliver beyond the sum: draw again.
template <class Ratio>
double search_upward(double at_zero, Variates& variates, Ratio ratio) {
  for (;;) {
    double left = variates.uniform(), mass = at_zero;
    for (double count = 0; mass > 0; mass *= ratio(++count)) {
      if (left <= mass) return count;
      left -= mass;
    }
  }
}

// The hat of transformed rejection with a squeeze (Hörmann 1993, PTRS and BTRS).
struct Hat {
  double a, b, centre, squeeze;
};

// Returns a count less the whole part of the mean, so that means near 2^53 keep their fractions.
// accepts(offset, height) makes the full test.
template <class Accepts>
double rejection_offset(const Hat& hat, Variates& variates, Accepts accepts) {
  for (;;) {
    const double u = variates.uniform() - 0.5, v = variates.uniform(), edge = 0.5 - std::abs(u);
    const double offset = std::floor((2 * hat.a / edge + hat.b) * u + hat.centre);
    if (edge >= 0.07 && v <= hat.squeeze) return offset;
    if (accepts(offset, v / (hat.a / (edge * edge) + hat.b))) return offset;
  }
}

double large_binomial(double n, double p, Variates& variates) {
  const double mean = n * p, whole = std::floor(mean), fraction = std::fma(n, p, -whole);
  const double sd = std::sqrt(mean * (1 - p)), b = 1.15 + 2.53 * sd;
  const Hat hat{-0.0873 + 0.0248 * b + 0.01 * p, b, fraction + 0.5, 0.92 - 4.2 / b};
  // Up to a constant, P(k) is the product of Poisson laws for the successes and the failures.
  const auto log_mass = [&](double offset) {
    return log_poisson(whole + offset, mean, offset - fraction) +
           log_poisson(n - whole - offset, n - mean, fraction - offset);
  };
  return whole + rejection_offset(hat, variates, [&](double offset, double height) {
           return offset >= -whole && offset <= n - whole &&
                  std::log(height * (2.83 + 5.1 / b) * sd) <= log_mass(offset) - log_mass(std::floor(fraction + p));
         });
}

double draw_one_by_one(double marked, double others, double drawn, Variates& variates) {
  double found = 0;
  for (double left = marked + others; drawn > 0; --drawn, --left) found += variates.uniform() * left < marked - found;
  return found;
}

}  // namespace

double draw_poisson(double mean, Variates& variates) {
  assert(mean >= 0 && mean <= 0x1p53);
  if (mean < least_rejection_mean) return search_upward(std::exp(-mean), variates, [&](double k) { return mean / k; });
  const double whole = std::floor(mean), fraction = mean - whole, b = 0.931 + 2.53 * std::sqrt(mean);
  const Hat hat{-0.059 + 0.02483 * b, b, fraction + 0.43, 0.9277 - 3.6224 / (b - 2)};
  return whole + rejection_offset(hat, variates, [&](double offset, double height) {
           return offset >= -whole && std::log(height * (1.1239 + 1.1328 / (b - 3.4))) <=
                                          log_poisson(whole + offset, mean, offset - fraction);
         });
}

double draw_binomial(double n, double p, Variates& variates) {
  assert(n >= 0 && n <= 0x1p53 && p >= 0 && p <= 1);
  if (p > 0.5) return n - draw_binomial(n, 1 - p, variates);
  if (n * p >= least_rejection_mean) return large_binomial(n, p, variates);
  const double odds = p / (1 - p);
  return search_upward(std::exp(n * std::log1p(-p)), variates, [&](double k) { return odds * (n - k + 1) / k; });
}

double draw_share(double n, double p, Variates& variates) {
  const double whole = std::floor(n), share = draw_binomial(whole, p, variates);
  return n > whole && variates.uniform() < p ? share + (n - whole) : share;
}

// Taking each thing with one probability picks a uniform subset, of about the right size. The shortfall is then drawn
// from the rest, or the excess from the subset, and is about the square root of what it was.
double draw_hypergeometric(double marked, double others, double drawn, Variates& variates) {
  constexpr double few = 16;
  double found = 0;
  while (drawn > 0 && drawn < marked + others) {
    if (marked == 0 || others == 0) return found + std::min(marked, drawn);
    if (drawn <= few) return found + draw_one_by_one(marked, others, drawn, variates);
    const double p = drawn / (marked + others);
    const double hits = draw_binomial(marked, p, variates), misses = draw_binomial(others, p, variates);
    const bool excess = hits + misses > drawn;
    marked = excess ? hits : marked - hits;
    others = excess ? misses : others - misses;
    if (excess) continue;
    found += hits;
    drawn -= hits + misses;
  }
  return drawn > 0 ? found + marked : found;
}

// The fractions give their share of the sample as they are. The whole things give the rest, whose own fraction is one
// more draw.
double draw_real_hypergeometric(double marked, double others, double drawn, Variates& variates) {
  if (drawn >= marked + others) return std::min(marked, drawn);
  const double whole_marked = std::floor(marked), whole_others = std::floor(others),
               whole = whole_marked + whole_others;
  const double share = drawn / (marked + others), sample = drawn - share * (marked + others - whole);
  const double whole_sample = std::max(0.0, std::floor(sample));
  double found = draw_hypergeometric(whole_marked, whole_others, whole_sample, variates);
  if (sample > whole_sample && variates.uniform() * (whole - whole_sample) < whole_marked - found)
    found += sample - whole_sample;
  return std::min({found + share * (marked - whole_marked), marked, drawn});
}

double log_poisson_mass(double count, double mean) { return log_poisson(count, mean, count - mean); }

double log_binomial_mass(double count, double n, double p) {
  return count > n ? -infinity : log_binomial(count, n - count, p, 1 - p);
}

double log_negative_binomial_mass(double count, double mean, double size) {
  if (mean == 0 || size == infinity) return log_poisson_mass(count, mean);
  return log_binomial(count, size, mean / (mean + size), size / (mean + size)) - std::log1p(count / size);
}

std::size_t draw_index(std::span<const double> weights, Variates& variates) {
  double total = 0;
  for (const double weight : weights) {
    kinds::check_range("draw_index", {"weights", kinds::Range::non_negative}, weight);
    total += weight;
  }
  kinds::check_range("draw_index", {"the sum of weights"}, total);
  return index_at(weights, total * variates.uniform());
}

}  // namespace clockrace
