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

bool mentions(const Formula& formula, const std::set<std::string>& species) {
  return std::any_of(species.begin(), species.end(),
                     [&](const std::string& id) { return formula->species.contains(id); });
}

// The X - 1 of X (X - 1).
bool is_falling_factor(const Formula& formula) {
  if (formula->kind != Kind::sum || formula->operands.size() != 2) return false;
  const Formula &first = formula->operands[0], &second = formula->operands[1];
  return first->kind == Kind::symbol && !first->species.empty() && second->kind == Kind::negation &&
         second->operands[0]->kind == Kind::number;
}

// Names are taken to be at least 0. A hazard that proves negative still ends the run.
bool can_be_negative(const Formula& formula) {
  if (formula->sign != Sign::as_operands) return formula->sign == Sign::any;
  if (formula->kind == Kind::negation) return true;
  return std::any_of(formula->operands.begin(), formula->operands.end(), [&](const Formula& operand) {
    return !(formula->kind == Kind::product && is_falling_factor(operand)) && can_be_negative(operand);
  });
}

class Splitter {
 public:
  Splitter(const std::set<std::string>& reactants, const std::set<std::string>& products)
      : reactants_(reactants), products_(products) {}

  std::optional<Directions> split(const Formula& law) const {
    if (law->kind == Kind::sum) return split_sum(law->operands);
    if (law->kind == Kind::product) return split_product(law->operands);
    if (law->kind != Kind::quotient) return std::nullopt;
    const std::optional<Directions> parts = split(law->operands[0]);
    if (!parts) return std::nullopt;
    return Directions{quotient(parts->forward, law->operands[1]), quotient(parts->reverse, law->operands[1])};
  }

 private:
  // "-k * B" is a product whose first factor is negated.
  static Formula subtracted(const Formula& term) {
    if (term->kind == Kind::negation) return term->operands[0];
    if (term->kind != Kind::product || term->operands[0]->kind != Kind::negation) return nullptr;
    std::vector<Formula> factors = term->operands;
    factors[0] = term->operands[0]->operands[0];
    return product(factors);
  }

  // What is subtracted is a reverse rate only if it depends on a product: k (1 - f) A has none.
  std::optional<Directions> split_sum(const std::vector<Formula>& terms) const {
    std::vector<Formula> gains, losses;
    for (const Formula& term : terms) {
      if (const Formula loss = subtracted(term)) {
        losses.push_back(loss);
      } else if (const std::optional<Directions> inner = split(term)) {
        gains.push_back(inner->forward);
        losses.push_back(inner->reverse);
      } else {
        gains.push_back(term);
      }
    }
    if (gains.empty() || losses.empty()) return std::nullopt;
    const Directions parts{sum(gains), sum(losses)};
    const bool is_inflow =
        products_.empty() && mentions(parts.forward, reactants_) && !mentions(parts.reverse, reactants_);
    return mentions(parts.reverse, products_) || is_inflow ? std::optional(parts) : std::nullopt;
  }

  std::optional<Directions> split_product(const std::vector<Formula>& factors) const {
    std::optional<Directions> found;
    for (std::size_t i = 0; i < factors.size(); ++i) {
      const std::optional<Directions> parts = is_falling_factor(factors[i]) ? std::nullopt : split(factors[i]);
      if (!parts) continue;
      if (found) return std::nullopt;
      std::vector<Formula> forward = factors, reverse = factors;
      forward[i] = parts->forward;
      reverse[i] = parts->reverse;
      found = {product(forward), product(reverse)};
    }
    return found;
  }

  const std::set<std::string>& reactants_;
  const std::set<std::string>& products_;
};

}  // namespace

Formula number(double value) {
  return value < 0 ? negation(number(-value)) : combine(Kind::number, expression_of(value), {});
}

Formula constant(std::string name) { return combine(Kind::symbol, std::move(name), {}); }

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

std::string enclosed(const Formula& formula) {
  const Kind kind = formula->kind;
  const bool bare = kind == Kind::number || kind == Kind::symbol || kind == Kind::time || kind == Kind::call;
  return bare ? formula->text : "(" + formula->text + ")";
}

std::optional<Directions> split_directions(const Formula& law, const std::set<std::string>& reactants,
                                           const std::set<std::string>& products) {
  if (!can_be_negative(law)) return Directions{law, nullptr};
  return Splitter(reactants, products).split(law);
}

}  // namespace clockrace::sbml
