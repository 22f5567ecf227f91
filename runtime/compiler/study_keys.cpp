#include <clockrace/runtime/compiler/study_keys.hpp>

#include <clockrace/runtime/compiler/binder.hpp>
#include <clockrace/runtime/compiler/data_tables.hpp>
#include <clockrace/runtime/compiler/definitions.hpp>
#include <clockrace/runtime/model/limits.hpp>
#include <clockrace/systems/messages/naming.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <fmt/format.h>
#include <boost/random/sobol.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

namespace clockrace {
namespace {

Scope scope_in(const Compilation& c, std::string table) { return scope_of(std::move(table), {c.description.file}); }

double positive_number(Compilation& c, const Scope& scope, const Text& text, std::string_view key, double absent) {
  if (!text) return absent;
  const double value = bind_key(c, scope, text, key, 0).constant;
  if (!(value > 0 && value < infinity))
    scope.with(text, key, 0).fail(fmt::format("it must be positive and finite, but is {}", value));
  return value;
}

double whole_number(Compilation& c, const Scope& scope, const Text& text, std::string_view key, double absent,
                    double most) {
  const double value = positive_number(c, scope, text, key, absent);
  if (text && (value != std::floor(value) || value > most))
    scope.with(text, key, 0).fail(fmt::format("it must be a whole number up to {:.0f}, but is {}", most, value));
  return value;
}

std::vector<double> numbers_in(Compilation& c, const Scope& scope, const Text& text) {
  const List list = bind_list(c, scope, c.parsed(text));
  if (list.shape.size() > 1 || list.entries.empty()) scope.fail("it must be a list of numbers");
  std::vector<double> values;
  for (const Term& entry : list.entries) values.push_back(entry.constant);
  if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) scope.fail("its numbers must be finite");
  return values;
}

// A table's header may differ from the parameter's name in letter case alone.
std::string parameter_headed(const Compilation& c, const std::string& heading) {
  std::vector<std::string> matches;
  for (const ParameterDescription& parameter : c.description.parameters)
    if (same_but_for_case(parameter.name.text, heading)) matches.push_back(parameter.name.text);
  return matches.size() == 1 ? matches[0] : heading;
}

std::vector<Text> swept_names(const Compilation& c) {
  const SweepDescription& sweep = c.description.sweep;
  std::vector<Text> names;
  for (const auto* list : {&sweep.grid, &sweep.ranges})
    for (const Assignment& entry : *list) names.push_back(entry.name);
  for (std::size_t column = 0; sweep.table && column < sweep.table->columns(); ++column)
    names.emplace_back(parameter_headed(c, sweep.table->header()[column]), Source{sweep.table->file()});
  return names;
}

void require_unchanged(Compilation& c, const Assignment& frozen) {
  const Symbol& symbol = c.symbols.at(frozen.name.text);
  const ParameterDescription& now = c.description.parameters[symbol.declaration];
  if (symbol.roles == 0 && now.value.text == frozen.value.text) return;
  throw InputError(now.value ? now.value.source : now.name.source,
                   fmt::format("'{}' cannot be set or varied, because the rates of {} hold its value only as a number; "
                               "change it in the model that the file was made from, and make the file again",
                               frozen.name.text, frozen.name.source.file));
}

void require_scenarios(Compilation& c, const Scope& scope, double scenarios) {
  if (scenarios == 0 || scenarios > limits::scenarios)
    scope.fail(fmt::format("it has {:.0f} scenarios; there may be 1 to {}", scenarios, limits::scenarios));
  c.require_room(scenarios * static_cast<double>(c.net.layout.swept.size()) / 8, scope.source, scope.subject);
  c.net.layout.scenarios = static_cast<std::uint64_t>(scenarios);
  for (SweptParameter& swept : c.net.layout.swept) swept.values.resize(c.net.layout.scenarios);
}

void fill_grid(Compilation& c, const Scope& scope) {
  std::vector<std::vector<double>> lists;
  double scenarios = 1;
  for (const Assignment& entry : c.description.sweep.grid) {
    lists.push_back(numbers_in(c, scope.with(entry.value, entry.name.text, 0), entry.value));
    scenarios *= static_cast<double>(lists.back().size());
  }
  require_scenarios(c, scope.with(c.description.sweep.grid[0].name, "grid", 0), scenarios);
  std::size_t stride = c.net.layout.scenarios;
  for (std::size_t k = 0; k < lists.size(); ++k) {
    stride /= lists[k].size();
    std::vector<double>& values = c.net.layout.swept[k].values;
    for (std::size_t s = 0; s < values.size(); ++s) values[s] = lists[k][s / stride % lists[k].size()];
  }
}

// The sequence from its first point, the origin, with each point moved to the middle of its cell. Any 2^m points then
// have one in each of 2^m equal parts of every range.
void fill_sobol(Compilation& c, const Scope& scope) {
  const SweepDescription& sweep = c.description.sweep;
  if (!sweep.points || sweep.ranges.empty() || sweep.ranges.size() > boost::random::default_sobol_table::max_dimension)
    scope.fail("`sobol` needs `points`, and `ranges` for 1 to 3667 parameters");
  require_scenarios(c, scope, whole_number(c, scope, sweep.points, "points", 0, limits::scenarios));
  std::vector<std::vector<double>> ranges;
  for (const Assignment& entry : sweep.ranges) {
    const Scope key = scope.with(entry.value, entry.name.text, 0);
    const std::vector<double>& range = ranges.emplace_back(numbers_in(c, key, entry.value));
    if (range.size() != 2 || range[0] > range[1]) key.fail("a range is [low, high]");
  }
  boost::random::sobol sequence(ranges.size());
  const double half_cell = 0.5 / static_cast<double>(std::bit_ceil(c.net.layout.scenarios));
  for (std::size_t s = 0; s < c.net.layout.scenarios; ++s) {
    for (std::size_t k = 0; k < ranges.size(); ++k) {
      const double unit = half_cell + (s == 0 ? 0 : static_cast<double>(sequence()) * 0x1p-64);
      c.net.layout.swept[k].values[s] = ranges[k][0] + unit * (ranges[k][1] - ranges[k][0]);
    }
  }
}

std::vector<double> listed_times(Compilation& c, const Scope& scope, double until) {
  const RunDescription& run = c.description.run;
  const Scope key = scope.with(run.times, "times", 0);
  std::vector<double> times = numbers_in(c, key, run.times);
  for (double& time : times) time = decimal_time(time);
  if (times[0] < 0 || std::adjacent_find(times.begin(), times.end(), std::greater_equal<>()) != times.end())
    key.fail("the times must rise, from 0 or later");
  if (!run.until) return times;
  // A horizon given apart from the file, as a flag, cuts the file's times short.
  if (times.back() > until && run.until.source.file == run.times.source.file)
    key.fail(fmt::format("{} is after until = {}", times.back(), until));
  std::erase_if(times, [&](double time) { return time >= until; });
  times.push_back(until);
  return times;
}

// 0, the rows of the data, and further ones at their gap.
std::vector<double> times_of_data(const Net& net, double until) {
  std::set<double> times{0, until};
  for (const DataRows& rows : net.data)
    for (const double time : rows_until(rows, until))
      if (time < until) times.insert(time);
  return {times.begin(), times.end()};
}

// Samples must not cut the steps of a method whose law depends on them.
double usual_gap(const Net& net, double until) {
  return net.method == Method::binomial ? net.dt * std::ceil(until / 100 / net.dt) : until / 100;
}

std::vector<double> sample_times(Compilation& c, const Scope& scope) {
  const RunDescription& run = c.description.run;
  double last_row = 0;
  for (const DataRows& rows : c.net.data) last_row = std::max(last_row, rows.times.back());
  if (!run.until && !run.times && last_row == 0) scope.fail("it needs a horizon: give `until` there, or --until");
  if (run.every && run.times) scope.with(run.times, "", 0).fail("give `every` or `times`, not both");
  const double until = decimal_time(positive_number(c, scope, run.until, "until", last_row));
  if (run.times) return listed_times(c, scope, until);
  if (!run.every && !c.net.data.empty()) return times_of_data(c.net, until);
  const double every = positive_number(c, scope, run.every, "every", usual_gap(c.net, until));
  if (until / every > limits::sample_times)
    scope.with(run.every, "every", 0)
        .fail(fmt::format("that is {:.0f} sample times; the limit is {}", until / every, limits::sample_times));
  std::vector<double> times;
  for (double k = 0; k * every < until * (1 - 1e-13); ++k) times.push_back(decimal_time(k * every));
  times.push_back(until);
  return times;
}

void record(Compilation& c, const Scope& scope, const std::string& name) {
  Symbol& symbol = defined(c, name, scope);
  const bool place = symbol.kind == Symbol::Kind::place;
  Variable variable{name, symbol.axes, 1, place && c.net.whole_counts()};
  for (const std::uint32_t axis : symbol.axes) variable.elements *= c.axis(axis).size;
  const Term value = value_of(c, scope, symbol, own_positions(variable.elements));
  c.net.recorded.push_back({c.formula(value), static_cast<std::uint32_t>(variable.elements)});
  c.net.layout.paths.push_back(std::move(variable));
}

// Whoever steps a model may read any place, and any parameter but a list.
void record_for_stepping(Compilation& c, const Scope& scope) {
  std::set<std::string> recorded;
  for (const Variable& variable : c.net.layout.paths) recorded.insert(variable.name);
  for (const auto& [name, symbol] : c.symbols) {
    const bool is_stored =
        symbol.kind == Symbol::Kind::place || (symbol.kind == Symbol::Kind::parameter && !symbol.list);
    if (is_stored && !recorded.contains(name)) record(c, scope, name);
  }
  for (const std::string& name : *c.description.settable) c.net.blocks[c.symbols.at(name).block].settable = true;
}

// Between two steps, a parameter that may be set is like one that was drawn.
void declare_settable(Compilation& c) {
  c.net.pauses = true;
  for (const std::string& name : *c.description.settable) {
    const Scope scope = scope_in(c, fmt::format("setting '{}'", name));
    Symbol& symbol = declared(c, name, scope);
    if (symbol.kind == Symbol::Kind::parameter) symbol.roles |= uses::drawn;
  }
}

void lower_record(Compilation& c, const Scope& scope) {
  std::vector<Text> names = c.description.run.record.value_or(std::vector<Text>());
  if (!c.description.run.record) {
    for (const PlaceDescription& place : c.description.places) names.push_back(place.name);
    for (const ObservableDescription& observable : c.description.observables) names.push_back(observable.name);
  }
  std::set<std::string_view> seen;
  for (const Text& name : names)
    if (seen.insert(name.text).second && !c.observes(name.text)) {
      const Scope key = scope.with(name, "record", Scope::anything);
      const Symbol::Kind kind = declared(c, name.text, key).kind;
      if (kind != Symbol::Kind::place && kind != Symbol::Kind::observable)
        key.fail(fmt::format("'{}' is not a place or an observable; an observable can give its value", name.text));
      record(c, key, name.text);
    }
  if (c.description.settable) record_for_stepping(c, scope.with({}, "", Scope::anything));
  for (const std::uint32_t id : c.net.drawn_blocks) {
    const Block& block = c.net.blocks[id];
    c.net.layout.extras.push_back({block.name, block.axes, block.size});
  }
}

}  // namespace

void declare_study(Compilation& c) {
  const RunDescription& run = c.description.run;
  if (run.method) c.net.method = static_cast<Method>(scope_in(c, "[run]").choose(run.method, "method", method_names));
  c.net.layout.approximate = !is_exact(c.net.method);
  c.net.shortcuts = c.description.shortcuts;
  c.net.common_random = run.common_random;
  if (run.common_random && c.net.method == Method::automatic) c.net.method = Method::next_reaction;
  if (run.common_random && c.net.method != Method::next_reaction)
    scope_in(c, "[run]")
        .with(run.method, "method", 0)
        .fail(fmt::format("common_random needs next-reaction, not {}", run.method.text));
  const auto mark = [&](const Text& name, std::string table, Uses role) {
    const Scope scope = scope_in(c, std::move(table)).with(name, "", 0);
    Symbol& parameter = declared(c, name.text, Symbol::Kind::parameter, scope);
    if (parameter.roles & role & uses::swept) scope.fail(fmt::format("'{}' is swept twice", name.text));
    parameter.roles |= role;
  };
  for (const Text& name : swept_names(c)) mark(name, "[sweep]", uses::swept);
  for (const Text& name : run.score) mark(name, "`score`", uses::tuned);
  if (c.description.settable) declare_settable(c);
  for (const Assignment& entry : c.description.proposal) mark(entry.name, "[proposal]", uses::tuned);
}

void check_study(Compilation& c) {
  const RunDescription& run = c.description.run;
  // A flag may choose another method for a file that has the key.
  const auto refuse_idle = [&](const Text& text, std::string_view key, std::string_view cause) {
    const bool overruled = run.method && run.method.source.line == 0 && text.source.line > 0;
    if (text && !overruled) scope_in(c, "[run]").with(text, key, 0).fail(cause);
  };
  if (!c.net.layout.approximate)
    refuse_idle(run.dt, "dt", "only the methods tau, binomial, langevin and ode take steps; name one of them");
  if (c.net.method != Method::ode)
    refuse_idle(run.tolerance, "tolerance", "only the method ode has a tolerance; name it");
  for (const Assignment& frozen : c.description.frozen) require_unchanged(c, frozen);
}

void lower_sweep(Compilation& c) {
  const SweepDescription& sweep = c.description.sweep;
  const Scope scope = scope_in(c, "[sweep]");
  const bool sobol = sweep.points || !sweep.ranges.empty();
  if (!sweep.grid.empty() + !!sweep.table + sobol > 1) scope.fail("it takes one of `grid`, `table` and `sobol`");
  for (const Text& name : swept_names(c)) {
    c.net.swept_slots.push_back(c.net.blocks[defined(c, name.text, scope).block].first);
    c.net.layout.swept.push_back({name.text});
  }
  if (!sweep.grid.empty()) fill_grid(c, scope);
  if (sobol) fill_sobol(c, scope);
  if (!sweep.table) return;
  require_scenarios(c, scope, static_cast<double>(sweep.table->rows()));
  for (std::size_t row = 0; row < sweep.table->rows(); ++row)
    for (std::size_t k = 0; k < sweep.table->columns(); ++k)
      c.net.layout.swept[k].values[row] = sweep.table->number(row, k);
}

void lower_run(Compilation& c) {
  const RunDescription& run = c.description.run;
  const Scope scope = scope_in(c, "[run]");
  Net& net = c.net;
  net.dt = positive_number(c, scope, run.dt, "dt", 0);
  if (net.method == Method::binomial && !run.dt)
    scope.with(run.method, "method", 0).fail("binomial needs the length of its steps: give `dt` there, or --dt");
  net.layout.times = sample_times(c, scope);
  const double most = std::floor(limits::paths / static_cast<double>(net.layout.scenarios));
  net.layout.replicates = static_cast<std::uint64_t>(whole_number(c, scope, run.replicates, "replicates", 1, most));
  net.max_events = whole_number(c, scope, run.max_events, "max_events", net.max_events, infinity);
  net.max_hazard = positive_number(c, scope, run.max_hazard, "max_hazard", net.max_hazard);
  net.tolerance = positive_number(c, scope, run.tolerance, "tolerance", net.tolerance);
  if (net.tolerance < 1e-13 || net.tolerance > 0.01)
    scope.with(run.tolerance, "tolerance", 0)
        .fail(fmt::format("it must be from 1e-13 to 0.01, but is {}", net.tolerance));
  if (run.stop) net.stop = c.hoisted(bind_key(c, scope, run.stop, "stop", uses::parameters | uses::marking), 1);
  lower_record(c, scope);
}

}  // namespace clockrace
