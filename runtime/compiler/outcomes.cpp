#include <clockrace/runtime/compiler/outcomes.hpp>

#include <clockrace/runtime/compiler/binder.hpp>
#include <clockrace/runtime/compiler/definitions.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

// Whether it depends on the path through averages, and through nothing else.
bool is_of_averages(const Net& net, const Formula& value) {
  std::vector<const Formula*> formulas{&value};
  bool has_average = false;
  for (const std::uint32_t id : derived_needed(net, {&value})) {
    const Derived& derived = net.derived[id];
    if (derived.accumulates() && !derived.is_average) return false;
    has_average |= derived.is_average;
    if (!derived.is_average) formulas.push_back(&derived.body);
  }
  return has_average &&
         std::ranges::none_of(formulas, [](const Formula* x) { return x->uses() & (uses::marking | uses::assigned); });
}

// They must not cut the steps of a method whose law depends on them. Empty if that leaves too few.
std::vector<double> batch_ends(const Net& net) {
  std::vector<double> ends;
  for (std::size_t k = 1; k < stored_batches; ++k) {
    const double end = net.warmup + (net.until() - net.warmup) * static_cast<double>(k) / stored_batches;
    ends.push_back(decimal_time(net.method == Method::binomial ? net.dt * std::round(end / net.dt) : end));
  }
  ends.push_back(net.until());
  const bool rises = ends[0] > net.warmup && std::ranges::adjacent_find(ends, std::greater_equal()) == ends.end();
  return rises ? ends : std::vector<double>();
}

}  // namespace

void lower_outcomes(Compilation& c) {
  for (const ObservableDescription& outcome : c.description.observables) {
    if (!outcome.is_outcome || c.description.settable) continue;
    const std::string& name = outcome.name.text;
    const Scope scope =
        scope_of(fmt::format("outcome '{}'", name), outcome.name.source).with({}, "", Scope::anything & ~uses::tuned);
    if (is_own_outcome(name)) scope.fail("every result keeps this name for an outcome of its own; choose another");
    if (c.description.splitting) scope.fail("with [splitting] a replicate is a tree of paths, and has no one outcome");
    Symbol& symbol = defined(c, name, scope);
    Variable variable{"outcome/" + name, symbol.axes};
    for (const std::uint32_t axis : symbol.axes) variable.elements *= c.axis(axis).size;
    Formula value = c.formula(value_of(c, scope, symbol, own_positions(variable.elements)));
    for (const std::uint32_t id : derived_needed(c.net, {&value})) {
      const Derived& derived = c.net.derived[id];
      if (derived.kind == Derived::Kind::change)
        scope.fail("change() runs from sample to sample, and has no one value for a replicate");
      require_allowed(scope, derived.body.uses() & uses::tuned, "it");
    }
    c.net.outcomes.push_back({std::move(value), static_cast<std::uint32_t>(variable.elements)});
    c.net.layout.extras.push_back(std::move(variable));
  }
}

void lower_batches(Compilation& c) {
  Net& net = c.net;
  ResultLayout& layout = net.layout;
  const auto has_batches = [&](const Recorded& outcome) { return is_of_averages(net, outcome.value); };
  if (layout.replicates > 1 || net.pauses || !c.description.proposal.empty() || net.method == Method::ode ||
      (layout.tallies.empty() && std::ranges::none_of(net.outcomes, has_batches)))
    return;
  net.batches.ends = batch_ends(net);
  if (net.batches.ends.empty()) return;
  const auto axis = static_cast<std::uint32_t>(layout.axes.size());
  layout.axes.push_back({batch_axis, stored_batches});
  const auto add = [&](const char* group, Variable variable) {
    variable.name = group + variable.name.substr(variable.name.find('/') + 1);
    variable.axes.insert(variable.axes.begin(), axis);
    variable.elements *= stored_batches;
    layout.extras.push_back(std::move(variable));
    return static_cast<std::uint32_t>(layout.extras.size() - 1);
  };
  for (std::size_t v = 0; v < net.outcomes.size(); ++v)
    net.batches.outcomes.push_back(
        has_batches(net.outcomes[v]) ? add(batch_values, layout.extras[net.drawn_blocks.size() + v]) : none);
  net.batches.first_tally = static_cast<std::uint32_t>(layout.extras.size());
  for (const Variable& tally : layout.tallies) {
    add(batch_sums, tally);
    add(batch_counts, tally);
  }
}

}  // namespace clockrace
