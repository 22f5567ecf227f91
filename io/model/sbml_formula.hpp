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
  enum class Kind { number, symbol, time, sum, negation, product, quotient, choice, loose, call };
  // What is known of the sign of a `symbol`, a `loose` or a `call`.
  enum class Sign { any, not_negative, as_operands };

  Kind kind = Kind::symbol;
  std::string text;
  std::vector<Formula> operands;
  Sign sign = Sign::as_operands;
  bool uses_time = false;
  bool varies = false;            // during a replicate
  double value = 0;               // of a number
  std::set<std::string> species;  // the ids of those that it reads
};

Formula number(double value);
Formula constant(std::string name, bool may_be_negative = false);
Formula variable(std::string name, const std::string& species_id = {});
Formula current_time();
Formula sum(const std::vector<Formula>& terms);
Formula negation(const Formula& operand);
Formula product(const std::vector<Formula>& factors);
Formula quotient(const Formula& numerator, const Formula& denominator);
Formula infix(const std::string& operation, const std::vector<Formula>& operands, FormulaNode::Sign sign);
Formula call(std::string text, const std::vector<Formula>& operands, FormulaNode::Sign sign);
// Value, condition, value, condition, ..., and perhaps a last value. With none, the rest is undefined.
Formula piecewise(const std::vector<Formula>& pieces);
Formula positive_part(const Formula& formula);

// The text, in parentheses unless it is a name, a number or a call.
std::string enclosed(const Formula& formula);

// The X - 1 of X (X - 1).
bool is_falling_factor(const Formula& formula);
// Names that vary are taken to be at least 0.
bool can_be_negative(const Formula& formula);

}  // namespace clockrace::sbml
