// The two directions of a reversible kinetic law.
#pragma once

#include <clockrace/io/model/sbml_formula.hpp>

namespace clockrace::sbml {

// Neither is negative, and either is null if the law never has that sign.
struct Directions {
  Formula forward, reverse;
};

// A net rate as the difference of its two directions, or nothing if they cannot be told apart.
std::optional<Directions> split_directions(const Formula& law, const std::set<std::string>& reactants,
                                           const std::set<std::string>& products);

// Whether the law is sure to be 0 when the species is.
bool vanishes_without(const Formula& law, const std::string& species);

}  // namespace clockrace::sbml
