#include <clockrace/runtime/compiler/history.hpp>

#include <clockrace/runtime/compiler/binder.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

Derived derived_for(Compilation& c, const Scope& scope, Derived::Kind kind, const Term& body) {
  Derived derived{.kind = kind, .body = c.formula(body)};
  derived.count = static_cast<std::uint32_t>(derived.body.uses() & uses::row ? scope.domain->rows : 1);
  return derived;
}

// From this far into the block.
Term load_rows(Compilation& c, std::uint32_t block, std::uint32_t offset, std::uint32_t count) {
  return c.load(block, {offset, count > 1 ? iota_column(count) : nullptr});
}

Term add(Compilation& c, Derived derived) {
  const std::uint32_t count = derived.count;
  return load_rows(c, c.add_derived(std::move(derived)), 0, count);
}

Term average(Compilation& c, const Scope& scope, const Term& body) {
  Derived integral = derived_for(c, scope, Derived::Kind::integral, body);
  integral.since = c.net.warmup;
  integral.is_average = true;
  const Term time = c.term(c.graph.load(0, slot::time, uses::time));
  const Term mean = c.apply(Op::divide, add(c, std::move(integral)), c.apply(Op::subtract, time, {c.net.warmup}));
  return c.apply(Op::select, c.apply(Op::less, {c.net.warmup}, time), mean, {NAN});
}

// The peak's value and its time. Each is NaN until there has been a value.
std::pair<Term, Term> peak_of(Compilation& c, const Scope& scope, const Term& body) {
  Derived maximum = derived_for(c, scope, Derived::Kind::maximum, body);
  maximum.since = c.net.warmup;
  const std::uint32_t count = maximum.count;
  const auto [entry, is_new] = c.maxima.try_emplace({c.node(body), count});
  if (is_new) entry->second = c.add_derived(std::move(maximum));
  const Term time = load_rows(c, entry->second, count, count);
  return {c.apply(Op::select, c.apply(Op::less_equal, {0}, time), load_rows(c, entry->second, 0, count), {NAN}), time};
}

}  // namespace

Term bind_history(Compilation& c, const Scope& scope, const Syntax& call) {
  const std::string& name = call.name;
  if (call.children.size() != 1)
    scope.fail(fmt::format("{}() takes 1 argument, not {}{}", name, call.children.size(),
                           name == "maximum" || name == "minimum"
                               ? fmt::format("; to compare numbers, write {}(a, b)", name.substr(0, 3))
                               : ""));
  require_allowed(scope, uses::history, "it");
  const Term body = bind_number(c, scope, call.children[0]);
  if (name == "change") return add(c, derived_for(c, scope, Derived::Kind::change, body));
  if (c.uses(body) & uses::history)
    scope.fail(fmt::format("{}() cannot contain integral() or change(), or another function of the whole path", name));
  if (name == "integral") return add(c, derived_for(c, scope, Derived::Kind::integral, body));
  if (name == "average") return average(c, scope, body);

  require_allowed(scope.with({}, scope.key, scope.allowed & ~uses::tuned), c.uses(body) & uses::tuned, name + "()");
  if (name == "first_time") {
    const bool is_plain = !body.known() && is_condition(c.graph[body.node].op);
    const auto [has_held, time] = peak_of(c, scope, is_plain ? body : c.apply(Op::not_equal, body, {0}));
    return c.apply(Op::select, c.apply(Op::less, {0}, has_held), time, {NAN});
  }
  const bool is_least = name.ends_with("minimum");
  const auto [value, time] = peak_of(c, scope, is_least ? c.apply(Op::subtract, {0}, body) : body);
  if (name.starts_with("time_of")) return time;
  return is_least ? c.apply(Op::subtract, {0}, value) : value;
}

}  // namespace clockrace
