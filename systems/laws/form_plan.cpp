#include <clockrace/systems/laws/form_plan.hpp>

#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <map>

namespace clockrace {
namespace {

using kinds::Form, kinds::Range, kinds::refuse, kinds::Signature;
using Plan = LawForm::Plan;

// The arguments as written, by name.
struct Written {
  const LawCall::Argument* argument;
  Plan::Slot slot;
};
using Arguments = std::map<std::string, Written, std::less<>>;

const Form& find_form(std::string_view name) {
  for (const Form& form : kinds::forms())
    if (form.name == name) return form;
  throw InputError(fmt::format("unknown law '{}'{}", name, choices(name, law_names())));
}

// "weibull(shape=, scale=) or ..."
std::string usage(const Form& form) {
  std::string text;
  for (const Signature& signature : form.signatures) {
    text += fmt::format("{}{}(", text.empty() ? "" : " or ", form.name);
    for (std::size_t i = 0; i < signature.size(); ++i)
      text += fmt::format("{}{}=", i ? ", " : "", signature.parameters[i].name);
    text += ")";
  }
  return text;
}

// Only the values of a law that is nothing but atoms, as in fixed(4), may go without a name.
std::string key_of(const Form& form, const LawCall::Argument& argument, bool first) {
  if (!argument.name.empty()) return argument.name;
  if (first && form.can_tie) return std::string(form.signatures[0].parameters[0].name);
  refuse(form.name, "its arguments need names: write " + usage(form));
}

// Takes an argument out, if it is there and has the right shape.
std::optional<Plan::Slot> take(const Form& form, Arguments& arguments, const kinds::Parameter& parameter) {
  const auto found = arguments.find(parameter.name);
  if (found == arguments.end()) return std::nullopt;
  const LawCall::Argument& argument = *found->second.argument;
  const auto require = [&](bool holds, std::string_view shape) {
    if (!holds) refuse(form.name, fmt::format("{} must be {}", parameter.name, shape));
  };
  switch (parameter.range) {
    case Range::laws: require(!argument.laws.empty(), "a list of laws"); break;
    case Range::matrix: require(argument.laws.empty() && argument.rows > 0, "a matrix: a list of rows"); break;
    case Range::vector:
      require(argument.laws.empty() && argument.columns > 0 && argument.rows <= 1, "a list of numbers");
      break;
    default: require(argument.laws.empty() && argument.rows == 0 && argument.columns == 0, "a number");
  }
  Plan::Slot slot = std::move(found->second.slot);
  slot.parameter = parameter;
  arguments.erase(found);
  return slot;
}

std::vector<Plan::Slot> take_marks(const Form& form, Arguments& arguments) {
  std::vector<Plan::Slot> slots;
  for (;;) {
    auto slot = take(form, arguments, {fmt::format("D{}", slots.size() + 2), Range::matrix});
    if (!slot) return slots;
    slot->parameter.name = {};
    slots.push_back(std::move(*slot));
  }
}

std::size_t find_signature(const Form& form, const Arguments& arguments) {
  std::vector<std::string> known{"lower", "upper", "shift"};
  for (std::size_t s = 0; s < form.signatures.size(); ++s) {
    const Signature& signature = form.signatures[s];
    std::size_t present = 0;
    for (std::size_t i = 0; i < signature.size(); ++i)
      present += arguments.count(known.emplace_back(signature.parameters[i].name));
    if (present == signature.size() && present == arguments.size()) return s;
  }
  for (const auto& [name, written] : arguments) {
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    if (form.carries_phase && name.starts_with('D'))
      refuse(form.name, fmt::format("unknown argument '{}': the matrices go D0, D1, D2, ... with none left out", name));
    const std::string near = suggestion(name, known);
    refuse(form.name, fmt::format("unknown argument '{}'{}", name, near.empty() ? ": write " + usage(form) : near));
  }
  refuse(form.name, "these arguments do not define it: write " + usage(form));
}

}  // namespace

Plan::Plan(const LawCall& call, LawUse use)
    : call(call), form(&find_form(call.name)), use(use), can_tie(form->can_tie) {
  Arguments arguments;
  for (const LawCall::Argument& argument : call.arguments) {
    Slot slot{.first = size, .columns = argument.columns};
    for (const LawCall& part : argument.laws) {
      const Plan& plan = slot.laws.emplace_back(part, use);
      if (plan.form->carries_phase) refuse(form->name, "map and rap carry a phase, so they cannot be mixed");
      slot.count += plan.size;
      can_tie = can_tie || plan.can_tie;
    }
    if (argument.laws.empty())
      slot.count = argument.rows ? argument.rows * argument.columns : std::max<std::size_t>(argument.columns, 1);
    size += slot.count;
    const std::string key = key_of(*form, argument, arguments.empty());
    if (!arguments.emplace(key, Written{&argument, std::move(slot)}).second)
      refuse(form->name, fmt::format("{} is given twice", key));
  }
  const auto modifier = [&](std::string_view name) {
    const auto slot = take(*form, arguments, {name, Range::real});
    return slot ? std::optional(slot->first) : std::nullopt;
  };
  lower = modifier("lower");
  upper = modifier("upper");
  shift = modifier("shift");
  const std::vector<Slot> marks = form->carries_phase ? take_marks(*form, arguments) : std::vector<Slot>();
  signature = find_signature(*form, arguments);
  const Signature& chosen = form->signatures[signature];
  for (std::size_t i = 0; i < chosen.size(); ++i) slots.push_back(*take(*form, arguments, chosen.parameters[i]));
  slots.insert(slots.end(), marks.begin(), marks.end());
}

bool is_law_name(std::string_view name) {
  const auto all = kinds::forms();
  return std::any_of(all.begin(), all.end(), [&](const Form& form) { return form.name == name; });
}

std::vector<std::string> law_names() {
  std::vector<std::string> names;
  for (const Form& form : kinds::forms()) names.emplace_back(form.name);
  return names;
}

}  // namespace clockrace
