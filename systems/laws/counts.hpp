// Exact draws of counts, held in doubles, and of indices; and the masses of counts.
#pragma once

#include <clockrace/systems/variates.hpp>

namespace clockrace {

// For 0 <= mean <= 2^53, which the caller checks.
double draw_poisson(double mean, Variates& variates);

// For a whole 0 <= n <= 2^53 and 0 <= p <= 1, which the caller checks.
double draw_binomial(double n, double p, Variates& variates);

// The same for any n in that range. Its fraction is one more trial, so the mean is n p and the result is at most n.
double draw_share(double n, double p, Variates& variates);

// How many are marked, of `drawn` things taken without replacement from `marked` and `others`.
double draw_hypergeometric(double marked, double others, double drawn, Variates& variates);

// The same for amounts with fractions. Its mean is still the marked share of `drawn`, and it overdraws neither kind.
double draw_real_hypergeometric(double marked, double others, double drawn, Variates& variates);

// The logs of the masses at a count from 0, for valid arguments. They keep their digits at any size. Counts and n that
// have fractions go by the gamma function.
double log_poisson_mass(double count, double mean);
double log_binomial_mass(double count, double n, double p);
double log_negative_binomial_mass(double count, double mean, double size);

// An index, in proportion to weights that need not sum to 1. Throws InputError if one is negative or all are 0.
std::size_t draw_index(std::span<const double> weights, Variates& variates);

}  // namespace clockrace
