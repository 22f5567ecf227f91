#include <clockrace/io/model/sbml_math.hpp>

#include <clockrace/io/model/text.hpp>

#include <fmt/format.h>
#include <sbml/math/ASTNode.h>

#include <algorithm>
#include <numbers>

LIBSBML_CPP_NAMESPACE_USE

namespace clockrace::sbml {
namespace {

using Kind = FormulaNode::Kind;
using Sign = FormulaNode::Sign;

constexpr double avogadro = 6.02214179e23;  // as SBML Level 3 defines it

std::string name_of(Math math) { return math->getName() ? math->getName() : ""; }

// libSBML multiplies by a power of ten, which makes 1.1e2 no whole number.
double in_e_notation(Math math) {
  return parse_number(fmt::format("{}e{}", math->getMantissa(), math->getExponent())).value_or(math->getReal());
}

// libSBML nests a long sum or product to the left, two operands at a time.
std::vector<Math> operands_of(Math math) {
  const bool chains = math->getType() == AST_PLUS || math->getType() == AST_TIMES;
  std::vector<Math> reversed;
  for (Math link = math; link;) {
    const bool goes_on = chains && link->getNumChildren() > 0 && link->getChild(0)->getType() == math->getType();
    for (unsigned i = link->getNumChildren(); i-- > (goes_on ? 1U : 0U);) reversed.push_back(link->getChild(i));
    link = goes_on ? link->getChild(0) : nullptr;
  }
  return {reversed.rbegin(), reversed.rend()};
}

Formula logic(const std::string& operation, const std::vector<Formula>& operands) {
  return infix(operation, operands, Sign::not_negative);
}

Formula opposite(const Formula& condition) {
  return call("(not " + enclosed(condition) + ")", {condition}, Sign::not_negative);
}

Formula logarithm(const Formula& x) { return call("log(" + x->text + ")", {x}, Sign::any); }

// Rounds towards zero.
Formula whole_quotient(const Formula& a, const Formula& b) {
  const Formula ratio = quotient(a, b);
  return call(fmt::format("if({0} < 0, ceil({0}), floor({0}))", ratio->text), {ratio}, Sign::as_operands);
}

// Value, condition, value, condition, ..., and perhaps a last value. With none, the rest is undefined.
Formula piecewise(const std::vector<Formula>& pieces) {
  std::string text;
  for (std::size_t i = 0; i + 1 < pieces.size(); i += 2)
    text += fmt::format("if({}, {}, ", pieces[i + 1]->text, pieces[i]->text);
  text += pieces.size() % 2 == 1 ? enclosed(pieces.back()) : "(0/0)";
  return call(text + std::string(pieces.size() / 2, ')'), pieces, Sign::as_operands);
}

Formula exclusive_or(const std::vector<Formula>& operands) {
  std::vector<Formula> truths;
  for (const Formula& operand : operands) truths.push_back(logic("!=", {operand, number(0)}));
  return call(fmt::format("mod({}, 2)", sum(truths)->text), operands, Sign::not_negative);
}

}  // namespace

void Translator::refuse(std::string_view cause) const {
  throw InputError(source_, fmt::format("{}: {}", subject_, cause));
}

const Symbol& Translator::symbol(const std::string& id) const {
  const auto found = symbols_.values.find(id);
  if (found != symbols_.values.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& entry : symbols_.values) known.push_back(entry.first);
  std::sort(known.begin(), known.end());
  refuse(fmt::format("unknown id '{}'{}", id, suggestion(id, known)));
}

Formula Translator::as_amount(const std::string& id, const Formula& value) {
  const std::string& compartment = symbol(id).compartment;
  return compartment.empty() ? value : product({value, value_of(compartment)});
}

Formula Translator::initial_amount(const std::string& id) {
  const Symbol& entry = symbol(id);
  if (const Math math = entry.rule ? entry.rule : entry.initial_assignment) return as_amount(id, translate(math));
  if (!entry.initial_value) refuse(fmt::format("'{}' has no initial value", id));
  if (entry.initial_compartment.empty()) return number(*entry.initial_value);
  return product({number(*entry.initial_value), value_of(entry.initial_compartment)});
}

Formula Translator::value_of(const std::string& id) {
  if (const auto reaction = symbols_.reactions.find(id); reaction != symbols_.reactions.end())
    return translate(reaction->second.math, reaction->second.local_parameters);
  const Symbol& entry = symbol(id);
  if (entry.rule && reading_ != Reading::by_name) return translate(entry.rule);
  if (!entry.rule && !entry.initial_assignment && !entry.initial_value) refuse(fmt::format("'{}' has no value", id));
  if (!entry.is_species && !entry.is_assigned && !entry.rule) return constant(entry.name);
  const Formula amount =
      reading_ == Reading::initial ? initial_amount(id) : variable(entry.name, entry.is_species ? id : "");
  return entry.compartment.empty() ? amount : quotient(amount, value_of(entry.compartment));
}

Formula Translator::trigger(Math math, TimeCondition time_condition) {
  time_condition_ = std::move(time_condition);
  trigger_is_equality_ = math && math->getType() == AST_RELATIONAL_EQ;
  Formula condition = translate(math);
  if (condition->uses_time) refuse("a trigger may use the time only by comparing it with a constant");
  return condition;
}

Formula Translator::translate(Math math, const Scope& scope) {
  if (!math) refuse("its formula is missing");
  if (++depth_ > deepest_formula)
    refuse(fmt::format("its formula refers to itself, or is nested more than {} deep", deepest_formula));
  std::vector<Formula> operands;
  for (const Math operand : operands_of(math)) operands.push_back(translate(operand, scope));
  Formula formula;
  if (math->getType() != AST_NAME) {
    formula = operation(math, operands);
  } else {
    const auto bound = scope.find(name_of(math));
    formula = bound != scope.end() ? bound->second : value_of(name_of(math));
  }
  if (++work_ > longest_formula || formula->text.size() > longest_formula)
    refuse("its formula is longer than 1 MiB when written out");
  --depth_;
  return formula;
}

Formula Translator::operation(Math math, const std::vector<Formula>& x) {
  if (!math->hasCorrectNumberArguments()) refuse("an operator has the wrong number of arguments");
  switch (math->getType()) {
    case AST_INTEGER: return number(static_cast<double>(math->getInteger()));
    case AST_REAL:
    case AST_RATIONAL: return number(math->getReal());
    case AST_REAL_E: return number(in_e_notation(math));
    case AST_NAME_AVOGADRO: return number(avogadro);
    case AST_CONSTANT_E: return number(std::numbers::e);
    case AST_CONSTANT_PI: return constant("pi");
    case AST_CONSTANT_TRUE: return number(1);
    case AST_CONSTANT_FALSE: return number(0);
    case AST_NAME_TIME: return reading_ == Reading::initial ? number(0) : current_time();
    case AST_PLUS: return sum(x);
    case AST_MINUS: return x.size() == 1 ? negation(x[0]) : sum({x[0], negation(x[1])});
    case AST_TIMES: return product(x);
    case AST_DIVIDE: return quotient(x[0], x[1]);
    case AST_POWER:
    case AST_FUNCTION_POWER: return infix("^", x, Sign::as_operands);
    case AST_FUNCTION_ROOT:
      return infix("^", {x.back(), quotient(number(1), x.size() == 2 ? x[0] : number(2))}, Sign::not_negative);
    case AST_FUNCTION_LOG: return quotient(logarithm(x.back()), logarithm(x.size() == 2 ? x[0] : number(10)));
    case AST_FUNCTION_PIECEWISE: return piecewise(x);
    case AST_LOGICAL_AND: return x.empty() ? number(1) : logic("and", x);
    case AST_LOGICAL_OR: return x.empty() ? number(0) : logic("or", x);
    case AST_LOGICAL_XOR: return exclusive_or(x);
    case AST_LOGICAL_NOT: return opposite(x[0]);
    case AST_RELATIONAL_EQ: return comparisons("==", x);
    case AST_RELATIONAL_NEQ: return comparisons("!=", x);
    case AST_RELATIONAL_GEQ: return comparisons(">=", x);
    case AST_RELATIONAL_GT: return comparisons(">", x);
    case AST_RELATIONAL_LEQ: return comparisons("<=", x);
    case AST_RELATIONAL_LT: return comparisons("<", x);
    case AST_FUNCTION: return defined_function(name_of(math), x);
    case AST_FUNCTION_DELAY: refuse("the function 'delay' is not supported");
    case AST_FUNCTION_RATE_OF: refuse("the function 'rateOf' is not supported");
    default: return function(math, x);
  }
}

Formula Translator::function(Math math, const std::vector<Formula>& x) {
  const std::string name = name_of(math);
  if (x.size() == 2 && name == "implies") return logic("or", {opposite(x[0]), x[1]});
  if (x.size() == 2 && name == "quotient") return whole_quotient(x[0], x[1]);
  if (x.size() == 2 && name == "rem") return sum({x[0], negation(product({x[1], whole_quotient(x[0], x[1])}))});
  std::vector<std::string> arguments;
  for (const Formula& operand : x) arguments.push_back(operand->text);
  const std::optional<std::string> text = function_call(name, arguments);
  if (!text) refuse(fmt::format("the function '{}' is not supported", name));
  if (name == "abs" || name == "exp") return call(*text, x, Sign::not_negative);
  const bool keeps_sign = name == "min" || name == "max" || name == "floor" || name == "ceiling" || name == "tanh";
  return call(*text, x, keeps_sign ? Sign::as_operands : Sign::any);
}

Formula Translator::defined_function(const std::string& id, const std::vector<Formula>& arguments) {
  const auto found = symbols_.functions.find(id);
  if (found == symbols_.functions.end()) refuse(fmt::format("unknown function '{}'", id));
  const Math lambda = found->second;
  if (!lambda || !lambda->isLambda()) refuse(fmt::format("the function '{}' has no formula", id));
  if (lambda->getNumChildren() != arguments.size() + 1)
    refuse(fmt::format("the function '{}' takes {} arguments, not {}", id, lambda->getNumBvars(), arguments.size()));
  Scope scope;
  for (unsigned i = 0; i < arguments.size(); ++i) scope[name_of(lambda->getChild(i))] = arguments[i];
  return translate(lambda->getChild(lambda->getNumChildren() - 1), scope);
}

// a < b < c is a < b and b < c.
Formula Translator::comparisons(const std::string& relation, const std::vector<Formula>& operands) {
  std::vector<Formula> pairs;
  for (std::size_t i = 0; i + 1 < operands.size(); ++i)
    pairs.push_back(comparison(relation, operands[i], operands[i + 1]));
  return pairs.size() == 1 ? pairs[0] : logic("and", pairs);
}

Formula Translator::comparison(const std::string& relation, const Formula& left, const Formula& right) {
  const bool time_on_left = left->kind == Kind::time && !right->varies;
  const bool time_on_right = right->kind == Kind::time && !left->varies;
  if (!time_condition_ || !(time_on_left || time_on_right)) return logic(relation, {left, right});
  const Formula& threshold = time_on_left ? right : left;
  // Alone, an equality rises when >= does. Inside a larger condition its fall would matter too.
  if (relation == "==" && trigger_is_equality_) return time_condition_(threshold, false);
  if (relation == "==" || relation == "!=") return logic(relation, {left, right});
  const bool later = (relation[0] == '>') == time_on_left, strict = relation.size() == 1;
  return later ? time_condition_(threshold, strict) : opposite(time_condition_(threshold, !strict));
}

}  // namespace clockrace::sbml
