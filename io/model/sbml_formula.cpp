#include <clockrace/io/model/sbml_formula.hpp>

#include <clockrace/io/model/text.hpp>

#include <algorithm>

namespace clockrace::sbml {
namespace {

using Kind = FormulaNode::Kind;
using Sign = FormulaNode::Sign;

Formula combine(Kind kind, std::string text, std::vector<Formula> operands, Sign sign = Sign::as_operands) {
  FormulaNode node{kind, std::move(text), std::move(operands), sign};
  for (const Formula& operand : node.operands) {
    node.uses_time |= operand->uses_time;
    node.varies |= operand->varies;
    node.species.insert(operand->species.begin(), operand->species.end());
  }
  return std::make_shared<FormulaNode>(std::move(node));
}

std::vector<Formula> flattened(Kind kind, const std::vector<Formula>& operands) {
  std::vector<Formula> flat;
  for (const Formula& operand : operands)
    if (operand->kind == kind)
      flat.insert(flat.end(), operand->operands.begin(), operand->operands.end());
    else
      flat.push_back(operand);
  return flat;
}

std::string as_term(const Formula& formula) {
  return formula->kind == Kind::product || formula->kind == Kind::quotient ? formula->text : enclosed(formula);
}

}  // namespace

Formula number(double value) {
  if (value < 0) return negation(number(-value));
  return std::make_shared<FormulaNode>(
      FormulaNode{.kind = Kind::number, .text = expression_of(value + 0.0), .value = value});
}

Formula constant(std::string name, bool may_be_negative) {
  return combine(Kind::symbol, std::move(name), {}, may_be_negative ? Sign::any : Sign::not_negative);
}

Formula variable(std::string name, const std::string& species_id) {
  auto node = std::make_shared<FormulaNode>(FormulaNode{Kind::symbol, std::move(name)});
  node->varies = true;
  if (!species_id.empty()) node->species.insert(species_id);
  return node;
}

Formula current_time() {
  return std::make_shared<FormulaNode>(FormulaNode{Kind::time, "t", {}, Sign::not_negative, true, true});
}

Formula sum(const std::vector<Formula>& terms) {
  if (terms.size() <= 1) return terms.empty() ? number(0) : terms[0];
  std::vector<Formula> flat = flattened(Kind::sum, terms);
  std::string text;
  for (const Formula& term : flat)
    if (text.empty())
      text = as_term(term);
    else
      text += term->kind == Kind::negation ? " - " + as_term(term->operands[0]) : " + " + as_term(term);
  return combine(Kind::sum, std::move(text), std::move(flat));
}

Formula negation(const Formula& operand) { return combine(Kind::negation, "-" + enclosed(operand), {operand}); }

Formula product(const std::vector<Formula>& factors) {
  if (factors.size() <= 1) return factors.empty() ? number(1) : factors[0];
  std::vector<Formula> flat = flattened(Kind::product, factors);
  std::string text;
  for (const Formula& factor : flat) text += (text.empty() ? "" : " * ") + enclosed(factor);
  return combine(Kind::product, std::move(text), std::move(flat));
}

Formula quotient(const Formula& numerator, const Formula& denominator) {
  return combine(Kind::quotient, as_term(numerator) + " / " + enclosed(denominator), {numerator, denominator});
}

Formula infix(const std::string& operation, const std::vector<Formula>& operands, Sign sign) {
  std::string text;
  for (const Formula& operand : operands) text += (text.empty() ? "" : " " + operation + " ") + enclosed(operand);
  return combine(Kind::loose, std::move(text), operands, sign);
}

Formula call(std::string text, const std::vector<Formula>& operands, Sign sign) {
  return combine(Kind::call, std::move(text), operands, sign);
}

Formula piecewise(const std::vector<Formula>& pieces) {
  std::string text;
  for (std::size_t i = 0; i + 1 < pieces.size(); i += 2)
    text += fmt::format("if({}, {}, ", pieces[i + 1]->text, pieces[i]->text);
  text += pieces.size() % 2 == 1 ? enclosed(pieces.back()) : "(0/0)";
  return combine(Kind::choice, text + std::string(pieces.size() / 2, ')'), pieces);
}

Formula positive_part(const Formula& formula) {
  return call("max(" + formula->text + ", 0)", {formula}, Sign::not_negative);
}

std::string enclosed(const Formula& formula) {
  const Kind kind = formula->kind;
  const bool bare =
      kind == Kind::number || kind == Kind::symbol || kind == Kind::time || kind == Kind::call || kind == Kind::choice;
  return bare ? formula->text : "(" + formula->text + ")";
}

bool is_falling_factor(const Formula& formula) {
  if (formula->kind != Kind::sum || formula->operands.size() != 2) return false;
  const Formula &first = formula->operands[0], &second = formula->operands[1];
  return first->kind == Kind::symbol && !first->species.empty() && second->kind == Kind::negation &&
         second->operands[0]->kind == Kind::number;
}

bool can_be_negative(const Formula& formula) {
  if (formula->sign != Sign::as_operands) return formula->sign == Sign::any;
  if (formula->kind == Kind::negation) return true;
  return std::any_of(formula->operands.begin(), formula->operands.end(), [&](const Formula& operand) {
    return !(formula->kind == Kind::product && is_falling_factor(operand)) && can_be_negative(operand);
  });
}

}  // namespace clockrace::sbml
