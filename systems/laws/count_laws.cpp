#include <clockrace/systems/laws/count_laws.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/laws/counts.hpp>
#include <clockrace/systems/laws/kinds/beta.hpp>
#include <clockrace/systems/messages/failure.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace clockrace {
namespace {

using CountArguments = CountLaw::Values;
using Nodes = std::span<const NodeId>;

template <class... Numbers>
[[noreturn]] void fail(fmt::format_string<Numbers...> cause, Numbers&&... numbers) {
  throw PathFailure(Status::bad_value, fmt::format(cause, std::forward<Numbers>(numbers)...));
}

bool is_amount(double x) { return x >= 0 && x <= largest_count; }
bool is_whole(double amount) { return amount == static_cast<double>(static_cast<std::int64_t>(amount)); }
bool is_count(double x, bool whole) { return is_amount(x) && (!whole || is_whole(x)); }
bool is_probability(double x) { return x >= 0 && x <= 1; }
bool is_positive(double x) { return x > 0 && x < infinity; }
double total_of(CountArguments values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// Where there is nothing to draw, the other arguments may be undefined, as p = I / N is in an empty herd.

void check_binomial(CountArguments x, bool whole) {
  if (x[0] != 0 && !(is_count(x[0], whole) && is_probability(x[1])))
    fail("binomial() has n = {} and p = {}, but n is a count and p lies from 0 to 1", x[0], x[1]);
}

void check_poisson(CountArguments x, bool) {
  if (!is_amount(x[0])) fail("poisson() has the mean {}", x[0]);
}

void check_bernoulli(CountArguments x, bool) {
  if (!is_probability(x[0])) fail("bernoulli() has p = {}, but p lies from 0 to 1", x[0]);
}

void check_negative_binomial(CountArguments x, bool) {
  if (x[0] != 0 && !(is_amount(x[0]) && x[1] > 0))
    fail("negative_binomial() has mean = {} and size = {}, but the mean lies from 0 to 2^53 and the size is positive",
         x[0], x[1]);
}

// Beyond this range the terms of a beta variate overflow.
bool is_beta_shape(double x) { return x >= 1e-300 && x <= 1e300; }

void check_beta_binomial(CountArguments x, bool whole) {
  if (x[0] != 0 && !(is_count(x[0], whole) && is_beta_shape(x[1]) && is_beta_shape(x[2])))
    fail("beta_binomial() has n = {}, a = {} and b = {}, but n is a count, and a and b lie from 1e-300 to 1e300", x[0],
         x[1], x[2]);
}

void check_categorical(CountArguments weights, bool) {
  for (std::size_t k = 0; k < weights.size(); ++k)
    if (!(weights[k] >= 0)) fail("weight {} of categorical() is {}, but must be at least 0", k + 1, weights[k]);
  if (!is_positive(total_of(weights)))
    fail("the weights of categorical() add up to {}, but their sum must be positive and finite", total_of(weights));
}

void check_multinomial(CountArguments x, bool whole) {
  constexpr double rounding = 1e-6;  // of probabilities that were typed as decimals
  if (x[0] == 0) return;
  if (!is_count(x[0], whole)) fail("multinomial() has n = {}, but n is a count", x[0]);
  for (std::size_t k = 1; k < x.size(); ++k)
    if (!(x[k] >= 0)) fail("entry {} of p in multinomial() is {}, but must be at least 0", k, x[k]);
  if (const double total = total_of(x.subspan(1)); !(std::abs(total - 1) <= rounding))
    fail("the p of multinomial() add up to {}, but must add up to 1; give every outcome an entry", total);
}

void check_hypergeometric(CountArguments x, bool whole) {
  if (!is_count(x[0], whole)) fail("hypergeometric() has n = {}, but n is a count", x[0]);
  for (std::size_t k = 1; k < x.size(); ++k)
    if (!is_count(x[k], whole)) fail("entry {} of counts in hypergeometric() is {}, which is not a count", k, x[k]);
  const double total = total_of(x.subspan(1)), rounding = whole ? 0 : 1e-12 * total;
  if (total > largest_count) fail("the counts of hypergeometric() add up to {}, and a count overflows at 2^53", total);
  if (x[0] > total + rounding)
    fail("hypergeometric() is to draw n = {} from only {}; to take as many as there are, write n=min(...)", x[0],
         total);
}

double binomial(CountArguments x, Variates& variates) { return x[0] == 0 ? 0 : draw_share(x[0], x[1], variates); }
double poisson(CountArguments x, Variates& variates) { return draw_poisson(x[0], variates); }
double bernoulli(CountArguments x, Variates& variates) { return variates.uniform() < x[0]; }

// A Poisson count whose mean has a gamma law.
double negative_binomial(CountArguments x, Variates& variates) {
  const double mean = x[0], size = x[1];
  if (mean == 0 || size == infinity) return draw_poisson(mean, variates);
  const double rate = mean * (kinds::Gamma<double>{size, 1}.draw(variates) / size);
  if (!is_amount(rate)) fail("negative_binomial() drew about {}, and a count overflows at 2^53", rate);
  return draw_poisson(rate, variates);
}

double beta_binomial(CountArguments x, Variates& variates) {
  return x[0] == 0 ? 0 : draw_share(x[0], kinds::Beta<double>{x[1], x[2], 1}.draw(variates), variates);
}

double categorical(CountArguments weights, Variates& variates) {
  return static_cast<double>(1 + index_at(weights, total_of(weights) * variates.uniform()));
}

double multinomial(CountArguments x, Variates& variates) {
  const double n = x[0], own = x[1], others = total_of(x.subspan(2));
  return n == 0 || others == 0 ? n : draw_share(n, own / (own + others), variates);
}

double hypergeometric(CountArguments x, Variates& variates) {
  const double n = x[0], own = x[1], others = total_of(x.subspan(2));
  if (n == 0 || own == 0) return 0;
  const bool whole = is_whole(n) && is_whole(own) && is_whole(others);
  return whole ? draw_hypergeometric(own, others, n, variates) : draw_real_hypergeometric(own, others, n, variates);
}

double log_point_mass(double count, double point) { return count == point ? 0 : -infinity; }

double binomial_mass(CountArguments x, double count) {
  return x[0] == 0 ? log_point_mass(count, 0) : log_binomial_mass(count, x[0], x[1]);
}
double poisson_mass(CountArguments x, double count) { return log_poisson_mass(count, x[0]); }
double bernoulli_mass(CountArguments x, double count) { return log_binomial_mass(count, 1, x[0]); }
double negative_binomial_mass(CountArguments x, double count) { return log_negative_binomial_mass(count, x[0], x[1]); }

// It is the law of one negative binomial count, given its sum with another.
double beta_binomial_mass(CountArguments x, double count) {
  const double n = x[0], a = x[1], b = x[2];
  if (n == 0 || count > n) return log_point_mass(count, 0);
  return log_negative_binomial_mass(count, n * (a / (a + b)), a) +
         log_negative_binomial_mass(n - count, n * (b / (a + b)), b) - log_negative_binomial_mass(n, n, a + b);
}

double categorical_mass(CountArguments weights, double count) {
  if (count < 1 || count > static_cast<double>(weights.size())) return -infinity;
  return std::log(weights[static_cast<std::size_t>(count) - 1] / total_of(weights));
}

double multinomial_mass(CountArguments x, double count) {
  const double n = x[0], own = x[1], others = total_of(x.subspan(2));
  if (n == 0 || own == 0) return log_point_mass(count, 0);
  return log_binomial_mass(count, n, own / (own + others));
}

// It is the law of one binomial count, given its sum with another.
double hypergeometric_mass(CountArguments x, double count) {
  const double n = x[0], own = x[1], others = total_of(x.subspan(2));
  if (n == 0 || count > n) return log_point_mass(count, 0);
  if (n > own + others) return -infinity;
  const double p = n / (own + others);
  return log_binomial_mass(count, own, p) + log_binomial_mass(n - count, others, p) -
         log_binomial_mass(n, own + others, p);
}

NodeId first_value(Graph&, Nodes x) { return x[0]; }
NodeId product(Graph& g, Nodes x) { return g.make(Op::multiply, x[0], x[1]); }

NodeId sum_of(Graph& g, Nodes terms) {
  NodeId sum = g.constant(0);
  for (const NodeId term : terms) sum = g.make(Op::add, sum, term);
  return sum;
}

// n times the first weight's share of them all, or 0 if they have no positive sum.
NodeId first_share(Graph& g, Nodes x) {
  const NodeId total = sum_of(g, x.subspan(1)), zero = g.constant(0);
  const NodeId share = g.make(Op::select, g.make(Op::less, zero, total), g.make(Op::divide, x[1], total), zero);
  return g.make(Op::multiply, x[0], share);
}

NodeId mean_position(Graph& g, Nodes weights) {
  std::vector<NodeId> terms;
  for (const NodeId weight : weights)
    terms.push_back(g.make(Op::multiply, g.constant(static_cast<double>(terms.size() + 1)), weight));
  return g.make(Op::divide, sum_of(g, terms), sum_of(g, weights));
}

void checked_with_first_part(CountArguments, bool) {}

}  // namespace

std::span<const CountLaw> count_laws() {
  static const CountLaw multinomial_part{"multinomial",    {},         checked_with_first_part, multinomial,
                                         multinomial_mass, first_share};
  static const CountLaw hypergeometric_part{"hypergeometric",    {},         checked_with_first_part, hypergeometric,
                                            hypergeometric_mass, first_share};
  static const CountLaw all[]{
      {"bernoulli", {"p"}, check_bernoulli, bernoulli, bernoulli_mass, first_value},
      {"binomial", {"n", "p"}, check_binomial, binomial, binomial_mass, product},
      {"poisson", {"mean"}, check_poisson, poisson, poisson_mass, first_value},
      {"negative_binomial",
       {"mean", "size"},
       check_negative_binomial,
       negative_binomial,
       negative_binomial_mass,
       first_value},
      {"beta_binomial", {"n", "a", "b"}, check_beta_binomial, beta_binomial, beta_binomial_mass, first_share},
      {"categorical", {"weights"}, check_categorical, categorical, categorical_mass, mean_position, true},
      {"multinomial",
       {"n", "p"},
       check_multinomial,
       multinomial,
       multinomial_mass,
       first_share,
       true,
       &multinomial_part},
      {"hypergeometric",
       {"n", "counts"},
       check_hypergeometric,
       hypergeometric,
       hypergeometric_mass,
       first_share,
       true,
       &hypergeometric_part}};
  return all;
}

const CountLaw* find_count_law(std::string_view name) {
  const std::span<const CountLaw> all = count_laws();
  const auto found = std::ranges::find(all, name, &CountLaw::name);
  return found == all.end() ? nullptr : &*found;
}

double count_quantile(const CountLaw& law, CountArguments values, double z) {
  constexpr double negligible = -45, nearly_all = 1 - 1e-10;
  Graph g;
  std::vector<NodeId> nodes;
  for (const double value : values) nodes.push_back(g.constant(value));
  const double mean = std::floor(g.value_of(law.mean(g, nodes)).value_or(0));
  const bool has_gaps = law.ends_in_list && !law.later_parts;  // as a list of weights may
  double reach = has_gaps ? mean : 1;
  while (reach < mean && law.log_mass(values, mean - reach) > negligible) reach *= 2;
  const bool has_mass_at_zero = law.log_mass(values, 0) > negligible;
  double count = has_mass_at_zero ? 0 : std::max(0.0, mean - reach);
  const double wanted = std::clamp(std::erfc(-z / std::numbers::sqrt2) / 2, 1e-15, nearly_all);
  for (double below = 0;; ++count) {
    poll_interrupt(static_cast<std::size_t>(count));
    const double log_mass = law.log_mass(values, count);
    below += std::exp(log_mass);
    if (below >= wanted) return count;
    const bool is_past_all = log_mass == -infinity || (below > 0.999 && log_mass < negligible);
    if (count > mean && is_past_all && !has_gaps) return count - 1;
  }
}

}  // namespace clockrace
