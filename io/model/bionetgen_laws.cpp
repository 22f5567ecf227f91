#include <clockrace/io/model/bionetgen_laws.hpp>

#include <clockrace/io/model/text.hpp>

#include <fmt/format.h>

namespace clockrace::bionetgen {
namespace {

using Formulas = std::span<const std::string>;

// k x1 ... xn / ((K1 + x1) ... (Km + xm))
std::string saturation(Formulas constants, Formulas reactants) {
  std::string rate = constants[0];
  for (std::size_t i = 1; i < constants.size(); ++i)
    rate += fmt::format(" / ({} + {})", constants[i], reactants[i - 1]);
  return rate;
}

// kcat times the complex C of the total substrate S and enzyme E, where (S - C)(E - C) = Km C. In this form the smaller
// root has S E as a factor, and no cancellation.
std::string michaelis_menten(Formulas constants, Formulas reactants) {
  return fmt::format("2 * {0} / ({2} + {3} + {1} + sqrt(({2} - {3})^2 + {1} * ({1} + 2 * ({2} + {3}))))", constants[0],
                     constants[1], reactants[0], reactants[1]);
}

// V x1^n / (K^n + x1^n) x2 ... xn
std::string hill(Formulas constants, Formulas reactants) {
  return fmt::format("if({3} > 0, {0} / ({3} * (1 + ({1} / {3})^{2})), 0)", constants[0], constants[1], constants[2],
                     reactants[0]);
}

// Without the product of the reactants. It is empty if the law does not fit the numbers of constants and reactants.
std::string named_law(std::string_view kind, Formulas constants, Formulas reactants) {
  if (kind == "Ele" && constants.size() == 1) return constants[0];
  if (kind == "Sat" && constants.size() <= reactants.size() + 1) return saturation(constants, reactants);
  if (kind == "MM" && constants.size() == 2 && reactants.size() == 2) return michaelis_menten(constants, reactants);
  if (kind == "Hill" && constants.size() == 3 && !reactants.empty()) return hill(constants, reactants);
  return "";
}

}  // namespace

RateLaw read_rate_law(std::string_view text, Formulas reactants, const Line& line, const Source& source,
                      Translator& translator) {
  std::string_view rest = text;
  const std::string_view first = take_word(rest), kind = first.substr(first.rfind('*') + 1);
  if (rest.empty() || (kind != "Ele" && kind != "Sat" && kind != "MM" && kind != "Hill"))
    return {translator.translate(text, line)};
  RateLaw law;
  std::vector<std::string> constants;
  for (const std::string_view word : split(rest, " \t")) {
    const Translation constant = translator.translate(word, line);
    constants.push_back("(" + constant.text + ")");
    law.varies |= constant.varies;
  }
  law.text = named_law(kind, constants, reactants);
  if (law.text.empty())
    throw InputError(source, fmt::format("the rate law '{}' cannot have {} constant(s) and {} reactant(s)", kind,
                                         constants.size(), reactants.size()));
  if (kind != first) law.text = translator.translate(first.substr(0, first.rfind('*')), line).text + " * " + law.text;
  law.varies |= kind != "Ele";
  law.mass_action = kind != "Sat" || constants.size() > 1;
  return law;
}

}  // namespace clockrace::bionetgen
