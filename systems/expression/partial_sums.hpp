// The order in which the terms of a sum are added. Every driver keeps to it, so that a sum's rounding, and a comparison
// that turns on it, depends on the present terms alone.
//
// A short sum is added from left to right. A long one is added in groups of 16 terms, then in groups of 16 such groups,
// and so on, which lets a change of one term be followed at a cost that grows as the logarithm of their number.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace clockrace {

constexpr std::size_t longest_short_sum = 256, terms_in_a_group = 16;

// Adds term(first), ..., term(first + count - 1) in parts of `part` terms each.
template <class Value, class Term, class Add>
Value add_in_parts(std::size_t first, std::size_t count, std::size_t part, Value zero, const Term& term,
                   const Add& add) {
  Value sum = zero;
  if (part == 1) {
    for (std::size_t k = 0; k < count; ++k) sum = add(sum, term(first + k));
    return sum;
  }
  for (std::size_t k = 0; k < count; k += part)
    sum = add(sum, add_in_parts(first + k, std::min(part, count - k), part / terms_in_a_group, zero, term, add));
  return sum;
}

// The sum of term(begin), ..., term(end - 1).
template <class Value, class Term, class Add>
Value add_terms(std::size_t begin, std::size_t end, Value zero, const Term& term, const Add& add) {
  std::size_t part = 1;
  while (end - begin > longest_short_sum && part * terms_in_a_group < end - begin) part *= terms_in_a_group;
  return add_in_parts(begin, end - begin, part, zero, term, add);
}

// The sums of a long sum's groups lie level by level, and end with its total. This is how many there are.
std::size_t count_partial_sums(std::size_t terms);

// Each returns the total.
double add_partial_sums(std::span<const double> terms, double* partial_sums);
double update_partial_sums(std::span<const double> terms, std::size_t changed, double* partial_sums);

}  // namespace clockrace
