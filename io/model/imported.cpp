#include <clockrace/io/model/imported.hpp>

#include <clockrace/runtime/language/syntax.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

constexpr std::pair<std::string_view, std::string_view> unary_functions[] = {
    {"abs", "abs({0})"},
    {"exp", "exp({0})"},
    {"ln", "log({0})"},
    {"log10", "(log({0}) / log(10))"},
    {"log2", "(log({0}) / log(2))"},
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
    {"sinh", "((exp({0}) - exp(-({0}))) / 2)"},
    {"cosh", "((exp({0}) + exp(-({0}))) / 2)"},
    {"tanh", "(1 - 2 / (exp(2 * ({0})) + 1))"},
    {"sech", "(2 / (exp({0}) + exp(-({0}))))"},
    {"csch", "(2 / (exp({0}) - exp(-({0}))))"},
    {"coth", "(1 + 2 / (exp(2 * ({0})) - 1))"}};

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

TokenScale::TokenScale(const Text& tokens_per_unit, ImportedNames& names, ModelDescription& model) {
  if (!tokens_per_unit) return;
  parameter_ = names.fresh("tokens_per_unit");
  model.parameters.push_back({{parameter_, tokens_per_unit.source}, {}, tokens_per_unit});
}

PlaceDescription TokenScale::place(const Text& name, const Text& indices, const std::string& initial_amount) const {
  PlaceDescription place{name, indices, {tokens(initial_amount), name.source}};
  if (!*this)
    place.advice = fmt::format(
        ". If amounts are not counts, run a TOML file that says how many tokens make one unit of amount:\n"
        "  import = \"{}\"\n  tokens_per_unit = 1000",
        name.source.file);
  return place;
}

std::string TokenScale::tokens(const std::string& amount) const {
  return *this ? fmt::format("floor(({}) * {} + 0.5)", amount, parameter_) : amount;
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
