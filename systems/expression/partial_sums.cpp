#include <clockrace/systems/expression/partial_sums.hpp>

#include <numeric>

namespace clockrace {
namespace {

std::size_t groups_of(std::size_t terms) { return (terms + terms_in_a_group - 1) / terms_in_a_group; }

double add_group(std::span<const double> level, std::size_t group) {
  const std::span<const double> rest = level.subspan(group * terms_in_a_group);
  return std::accumulate(rest.data(), rest.data() + std::min(terms_in_a_group, rest.size()), 0.0);
}

}  // namespace

std::size_t count_partial_sums(std::size_t terms) {
  std::size_t count = 0;
  for (; terms > 1; terms = groups_of(terms)) count += groups_of(terms);
  return count;
}

double add_partial_sums(std::span<const double> terms, double* partial_sums) {
  std::span<const double> level = terms;
  while (level.size() > 1) {
    const std::size_t groups = groups_of(level.size());
    for (std::size_t group = 0; group < groups; ++group) partial_sums[group] = add_group(level, group);
    level = {partial_sums, groups};
    partial_sums += groups;
  }
  return level[0];
}

double update_partial_sums(std::span<const double> terms, std::size_t changed, double* partial_sums) {
  std::span<const double> level = terms;
  while (level.size() > 1) {
    changed /= terms_in_a_group;
    partial_sums[changed] = add_group(level, changed);
    level = {partial_sums, groups_of(level.size())};
    partial_sums += level.size();
  }
  return level[0];
}

}  // namespace clockrace
