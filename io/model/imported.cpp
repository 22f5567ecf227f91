#include <clockrace/io/model/imported.hpp>

#include <clockrace/runtime/language/syntax.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

constexpr std::pair<std::string_view, std::string_view> unary_functions[] = {{"abs", "abs({0})"},
                                                                             {"exp", "exp({0})"},
                                                                             {"ln", "log({0})"},
                                                                             {"log10", "log10({0})"},
                                                                             {"log2", "log({0}, 2)"},
                                                                             {"factorial", "factorial({0})"},
                                                                             {"sqrt", "sqrt({0})"},
                                                                             {"floor", "floor({0})"},
                                                                             {"ceil", "ceil({0})"},
                                                                             {"ceiling", "ceil({0})"},
                                                                             {"rint", "floor(({0}) + 0.5)"},
                                                                             {"sin", "sin({0})"},
                                                                             {"cos", "cos({0})"},
                                                                             {"tan", "tan({0})"},
                                                                             {"sec", "(1 / cos({0}))"},
                                                                             {"csc", "(1 / sin({0}))"},
                                                                             {"cot", "(1 / tan({0}))"},
                                                                             {"asin", "asin({0})"},
                                                                             {"acos", "acos({0})"},
                                                                             {"atan", "atan({0})"},
                                                                             {"asec", "acos(1 / ({0}))"},
                                                                             {"acsc", "asin(1 / ({0}))"},
                                                                             {"acot", "atan(1 / ({0}))"},
                                                                             {"sinh", "sinh({0})"},
                                                                             {"cosh", "cosh({0})"},
                                                                             {"tanh", "tanh({0})"},
                                                                             {"sech", "(1 / cosh({0}))"},
                                                                             {"csch", "(1 / sinh({0}))"},
                                                                             {"coth", "(1 / tanh({0}))"},
                                                                             {"asinh", "asinh({0})"},
                                                                             {"acosh", "acosh({0})"},
                                                                             {"atanh", "atanh({0})"},
                                                                             {"asech", "acosh(1 / ({0}))"},
                                                                             {"acsch", "asinh(1 / ({0}))"},
                                                                             {"acoth", "atanh(1 / ({0}))"}};

}  // namespace

const std::string& ImportedNames::of(const std::string& name) {
  const auto [entry, is_new] = given_.try_emplace(name, name);
  if (is_new && is_reserved(name)) entry->second = fresh(name);
  return entry->second;
}

std::string ImportedNames::fresh(std::string wish) {
  while (is_reserved(wish) || !taken_.insert(wish).second) wish += '_';
  return wish;
}

const std::string& ImportedNames::of_local(const std::string& wish) {
  const auto [entry, is_new] = locals_.try_emplace(wish);
  if (is_new) entry->second = fresh(wish);
  return entry->second;
}

std::optional<std::string> function_call(std::string_view name, std::span<const std::string> arguments) {
  if (name == "if" && arguments.size() == 3)
    return fmt::format("if({}, {}, {})", arguments[0], arguments[1], arguments[2]);
  if ((name == "min" || name == "max") && !arguments.empty()) {
    if (arguments.size() == 1) return "(" + arguments[0] + ")";
    const std::size_t half = arguments.size() / 2;
    return fmt::format("{}({}, {})", name, *function_call(name, arguments.first(half)),
                       *function_call(name, arguments.subspan(half)));
  }
  for (const auto& [known, form] : unary_functions)
    if (known == name && arguments.size() == 1) return fmt::vformat(form, fmt::make_format_args(arguments[0]));
  return std::nullopt;
}

TokenScale::TokenScale(const Text& tokens_per_unit, ImportedNames& names, ModelDescription& model)
    : amounts_(model.amounts.emplace(ImportedAmounts{model.file})) {
  if (!tokens_per_unit) return;
  amounts_.scale = parameter_ = names.fresh("tokens_per_unit");
  model.parameters.push_back({{parameter_, tokens_per_unit.source}, {}, tokens_per_unit});
}

PlaceDescription TokenScale::place(const Text& name, const Text& indices, const std::string& initial_amount) const {
  amounts_.places.push_back(name.text);
  return {name, indices, {tokens(initial_amount), name.source}};
}

std::string TokenScale::tokens(const std::string& amount) const {
  if (!*this) return amount;
  return fmt::format("if(whole({0}) == 0, {0}, whole({0}))", fmt::format("({}) * {}", amount, parameter_));
}

std::string TokenScale::amount(const std::string& tokens) const {
  return *this ? fmt::format("({}) / {}", tokens, parameter_) : tokens;
}

std::string TokenScale::rate(const std::string& rate_in_amounts, std::size_t order) const {
  if (!*this || order == 1) return rate_in_amounts;
  if (order == 0) return fmt::format("{} * ({})", parameter_, rate_in_amounts);
  return fmt::format("({}) / {}^{}", rate_in_amounts, parameter_, order - 1);
}

}  // namespace clockrace
