#include <clockrace/runtime/compiler/draws.hpp>

#include <clockrace/runtime/compiler/binder.hpp>
#include <clockrace/runtime/compiler/functions.hpp>
#include <clockrace/runtime/compiler/sets.hpp>
#include <clockrace/systems/laws/count_laws.hpp>
#include <clockrace/systems/messages/failure.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

// As in "multinomial(n=..., p=[...])".
std::string usage_of(const CountLaw& law) {
  std::string text;
  for (const std::string_view& name : law.arguments) {
    const bool is_list = law.ends_in_list && &name == &law.arguments.back();
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, is_list ? "[...]" : "...");
  }
  return fmt::format("{}({})", law.name, text);
}

const Syntax& argument_named(const Scope& scope, const Syntax& call, const CountLaw& law, std::string_view name) {
  const auto named = std::ranges::find(call.children, name, &Syntax::keyword);
  const bool lone = call.children.size() == 1 && call.children[0].keyword.empty();
  if (call.children.size() != law.arguments.size() || (named == call.children.end() && !lone))
    scope.fail("write " + usage_of(law));
  return lone ? call.children[0] : *named;
}

void check_known(const Compilation& c, const Scope& scope, const CountLaw& law, const std::vector<Term>& values) {
  if (!scope.needed.known() || !std::ranges::all_of(values, &Term::known)) return;
  const bool by_row = !std::ranges::all_of(values, &Term::is_constant);
  std::vector<double> numbers(values.size());
  for (std::size_t row = 0; row < scope.domain->rows; ++row) {
    if (scope.active[row] == 0) continue;
    for (std::size_t k = 0; k < values.size(); ++k) numbers[k] = values[k][row];
    try {
      law.check(numbers, c.net.whole_counts());
    } catch (const PathFailure& fault) {
      scope.fail(by_row ? fmt::format("{},{}", fault.what(), describe_row(c, *scope.domain, row)) : fault.what());
    }
    if (!by_row) return;
  }
}

Term add_local_step(Compilation& c, const Scope& scope, Step step, std::string_view name) {
  const SlotColumn result = step.target = c.slots(c.add_block(Block::Kind::local, std::string(name), 1, uses::local));
  add_step(c, scope, std::move(step));
  return c.load(result);
}

Term add_count_draw(Compilation& c, const Scope& scope, const CountLaw& law, const std::vector<Term>& values) {
  Step step{.kind = Step::Kind::draw_count, .value = c.formula(scope.needed), .count_law = &law};
  for (const Term& value : values) step.law.uses |= step.law.values.emplace_back(c.formula(value)).uses();
  return add_local_step(c, scope, std::move(step), law.name);
}

// Each part's formulas build on those of its neighbour, and must not grow with the number of parts.
Term kept_short(Compilation& c, const Scope& scope, const Term& value) {
  constexpr std::size_t most_nodes = 8;
  return value.known() || c.formula(value).nodes.size() <= most_nodes ? value : computed_once(c, scope, value);
}

}  // namespace

std::vector<Term> bind_count_values(Compilation& c, const Scope& scope, const Syntax& call, const CountLaw& law) {
  std::vector<Term> values;
  for (const std::string_view& name : law.arguments) {
    const Syntax& argument = argument_named(scope, call, law, name);
    if (!law.ends_in_list || &name != &law.arguments.back()) {
      values.push_back(bind_number(c, scope, argument));
      continue;
    }
    const List list = bind_list(c, scope, argument);
    if (list.shape.size() != 1 || list.entries.empty())
      scope.fail(
          fmt::format("'{}' of {}() is a list of numbers that is not empty, or a name with one index", name, law.name));
    values.insert(values.end(), list.entries.begin(), list.entries.end());
  }
  check_known(c, scope, law, values);
  return values;
}

bool is_draw_name(const std::string& name) { return find_count_law(name) || is_law_name(name); }

std::vector<std::string> draw_names() {
  std::vector<std::string> names;
  for (const CountLaw& law : count_laws()) names.emplace_back(law.name);
  for (std::string& name : law_names()) names.push_back(std::move(name));
  return names;
}

Term bind_draw(Compilation& c, const Scope& scope, const Syntax& call) {
  if (!scope.steps)
    scope.fail(
        fmt::format("{}() is a random draw, which is allowed only in `do`, initial markings and a parameter's "
                    "{{ draw = ... }}, and outside sums; the law of a duration goes in `delay`",
                    call.name));
  const CountLaw* law = find_count_law(call.name);
  if (!law) {
    Step step{.kind = Step::Kind::draw_law, .value = c.formula(scope.needed)};
    step.law = bind_law(c, scope, call, LawUse::value);
    return add_local_step(c, scope, std::move(step), call.name);
  }
  if (law->later_parts)
    scope.fail(
        fmt::format("{}() gives a count for each entry of its list; write let (a, b) = {} in `do`, or make it the "
                    "whole `initial` or `draw` of a name that has an element for each",
                    call.name, usage_of(*law)));
  return add_count_draw(c, scope, *law, bind_count_values(c, scope, call, *law));
}

bool is_split(const Compilation& c, const Syntax& syntax) {
  const CountLaw* law = syntax.kind == Syntax::Kind::call ? find_count_law(syntax.name) : nullptr;
  const auto own = c.symbols.find(syntax.name);
  return law && law->later_parts && (own == c.symbols.end() || own->second.kind != Symbol::Kind::series);
}

std::vector<Term> bind_split(Compilation& c, const Scope& scope, const Syntax& call, std::size_t wanted,
                             std::string_view receiver) {
  const CountLaw& law = *find_count_law(call.name);
  const std::vector<Term> values = bind_count_values(c, scope, call, law);
  const std::span<const Term> entries = std::span(values).subspan(1);
  if (entries.size() != wanted)
    scope.fail(fmt::format("{}() gives {}, one for each entry of its list, but {} takes {}", call.name,
                           counted(entries.size(), "count"), receiver, wanted));
  std::vector<Term> after(entries.size());
  for (std::size_t k = entries.size() - 1; k > 1; --k)
    after[k - 1] = kept_short(c, scope, c.apply(Op::add, entries[k], after[k]));
  std::vector<Term> parts{add_count_draw(c, scope, law, values)};
  Term left = values[0];
  for (std::size_t k = 1; k < entries.size(); ++k) {
    left = kept_short(c, scope, c.apply(Op::subtract, left, parts.back()));
    // Of real counts, rounding may leave a little more than the last entry has.
    const bool takes_rest = k + 1 == entries.size() && c.net.whole_counts();
    parts.push_back(takes_rest ? computed_once(c, scope, left)
                               : add_count_draw(c, scope, *law.later_parts, {left, entries[k], after[k]}));
  }
  return parts;
}

Term bind_split_elements(Compilation& c, const Scope& scope, const Syntax& call, const std::string& name) {
  const Domain single;
  Setup setup{name, scope.source, 1};
  Scope once = scope.over(single);
  once.steps = &setup.steps;
  const std::vector<Term> parts = bind_split(c, once, call, scope.domain->rows, fmt::format("'{}'", name));
  const std::uint32_t block = c.add_block(Block::Kind::local, call.name, parts.size(), uses::local);
  for (std::uint32_t k = 0; k < parts.size(); ++k)
    add_step(c, once, {.target = c.slots(block, {k}), .value = c.formula(parts[k])});
  c.net.setups.push_back(std::move(setup));
  return c.load(block, own_positions(parts.size()));
}

Term computed_once(Compilation& c, const Scope& scope, const Term& value) {
  return add_local_step(c, scope, {.value = c.formula(value)}, "");
}

}  // namespace clockrace
