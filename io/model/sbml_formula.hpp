// An SBML formula in the model language, with enough of its structure to split a reversible kinetic law.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace clockrace::sbml {

struct FormulaNode;
using Formula = std::shared_ptr<const FormulaNode>;

struct FormulaNode {
  // `loose` is any other operator, and `call` anything that needs no parentheses.
  enum class Kind { number, symbol, time, sum, negation, product, quotient, loose, call };
  // What is known of the sign of a `loose` or a `call`.
  enum class Sign { any, not_negative, as_operands };

  Kind kind = Kind::symbol;
  std::string text;
  std::vector<Formula> operands;
  Sign sign = Sign::as_operands;
  bool uses_time = false;
  bool varies = false;            // during a replicate
  std::set<std::string> species;  // the ids of those that it reads
};

Formula number(double value);
Formula constant(std::string name);
Formula variable(std::string name, const std::string& species_id = {});
Formula current_time();
Formula sum(const std::vector<Formula>& terms);
Formula negation(const Formula& operand);
Formula product(const std::vector<Formula>& factors);
Formula quotient(const Formula& numerator, const Formula& denominator);
Formula infix(const std::string& operation, const std::vector<Formula>& operands, FormulaNode::Sign sign);
Formula call(std::string text, const std::vector<Formula>& operands, FormulaNode::Sign sign);

// The text, in parentheses unless it is a name, a number or a call.
std::string enclosed(const Formula& formula);

struct Directions {
  Formula forward;
  Formula reverse;  // null if the law cannot be negative
};

// A net rate as the difference of its two directions, or nothing if they cannot be told apart.
std::optional<Directions> split_directions(const Formula& law, const std::set<std::string>& reactants,
                                           const std::set<std::string>& products);

}  // namespace clockrace::sbml
