// The laws of counts that a model can draw from by name.
#pragma once

#include <clockrace/systems/expression/graph.hpp>
#include <clockrace/systems/variates.hpp>

#include <string_view>

namespace clockrace {

// Its values are its arguments in order, with the entries of a list written out.
struct CountLaw {
  using Values = std::span<const double>;

  std::string_view name;
  std::vector<std::string_view> arguments;
  // Throws PathFailure unless the values are valid. Where counts are not `whole`, they may have fractions.
  void (*check)(Values values, bool whole);
  double (*draw)(Values values, Variates& variates);
  double (*log_mass)(Values values, double count);  // at a whole count from 0
  NodeId (*mean)(Graph& graph, std::span<const NodeId> values);
  bool ends_in_list = false;
  // A law that splits n among the entries of its list draws only the first part. Each later part is drawn from this
  // law, whose values are what is left of n, the part's own entry, and the sum of the entries after it.
  const CountLaw* later_parts = nullptr;
};

std::span<const CountLaw> count_laws();
const CountLaw* find_count_law(std::string_view name);

// The least count at which the distribution function reaches the standard normal's at z, for valid values. It takes a
// time in proportion to the law's spread.
double count_quantile(const CountLaw& law, CountLaw::Values values, double z);

}  // namespace clockrace
