#include <clockrace/runtime/compiler/observations.hpp>

#include <clockrace/runtime/compiler/binder.hpp>
#include <clockrace/runtime/compiler/data_tables.hpp>
#include <clockrace/runtime/compiler/definitions.hpp>
#include <clockrace/runtime/compiler/draws.hpp>
#include <clockrace/runtime/compiler/functions.hpp>
#include <clockrace/systems/laws/count_laws.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

bool is_call(const Syntax& syntax, std::string_view name, std::size_t arguments) {
  return syntax.kind == Syntax::Kind::call && syntax.name == name && syntax.children.size() == arguments;
}

// Takes max(limit, ...) and round(...) off the law.
const Syntax& unwrap(Compilation& c, const Scope& scope, const Syntax& written, Observation& observation) {
  const Syntax* law = &written;
  if (is_call(*law, "max", 2)) {
    const bool law_is_first = law->children[0].kind == Syntax::Kind::call &&
                              (is_draw_name(law->children[0].name) || law->children[0].name == "round");
    const Term limit = bind_number(c, scope, law->children[law_is_first]);
    if (!limit.is_constant() || !std::isfinite(limit.constant))
      scope.fail("the limit in max() must be one fixed number");
    observation.least = limit.constant;
    law = &law->children[!law_is_first];
  }
  observation.is_rounded = is_call(*law, "round", 1);
  if (observation.is_rounded) law = &law->children[0];
  if (observation.is_rounded && observation.least != std::floor(observation.least))
    scope.fail("the limit of a rounded value must be a whole number");
  if (law->kind == Syntax::Kind::call && is_draw_name(law->name)) return *law;
  scope.fail(fmt::format("it must be a law, such as poisson(mean=...) or normal(mean=..., sd=...){}",
                         law->kind == Syntax::Kind::call ? suggestion(law->name, draw_names()) : ""));
}

void bind_count_law(Compilation& c, const Scope& scope, const Syntax& call, Observation& observation) {
  const CountLaw& law = *observation.count_law;
  if (observation.is_rounded || observation.least > -infinity)
    scope.fail(fmt::format("{}() gives counts, and takes neither round() nor max()", law.name));
  const Domain single;
  const std::vector<Term> values = bind_count_values(c, law.later_parts ? scope.over(single) : scope, call, law);
  if (law.later_parts && values.size() != observation.variable.elements + 1)
    scope.fail(fmt::format("{}() gives {}, one for each entry of its list, but the observation has {}", law.name,
                           counted(values.size() - 1, "count"), counted(observation.variable.elements, "element")));
  for (const Term& value : values) observation.law.uses |= observation.law.values.emplace_back(c.formula(value)).uses();
}

Domain lower_observation(Compilation& c, const ObservationDescription& given) {
  const std::string& name = given.name.text;
  const Scope owner = scope_of(fmt::format("observation '{}'", name), given.name.source);
  owner.require_identifier(name);
  if (is_reserved(name)) owner.fail("the name is reserved");
  if (const auto other = c.symbols.find(name); other != c.symbols.end() && !other->second.spare)
    owner.fail(fmt::format("the name is already in use, at line {}; rename one", other->second.name->source.line));
  Observation observation{{name}, given.name.source};
  Domain domain = elements_over(c, owner, given.indices, observation.variable.axes);
  observation.variable.elements = domain.rows;
  const Uses allowed = c.description.run.score.empty() ? Scope::anything : Scope::anything & ~uses::tuned;
  const Scope scope = owner.over(domain).with(given.law, "", allowed);
  const Syntax& call = unwrap(c, scope, c.parsed(given.law), observation);
  observation.count_law = find_count_law(call.name);
  if (observation.count_law) {
    bind_count_law(c, scope, call, observation);
  } else {
    observation.law = bind_law(c, scope, call, LawUse::value);
    if (observation.law.form->carries_phase()) scope.fail("map() and rap() are processes, and not the law of a value");
  }
  c.net.observations.push_back(std::move(observation));
  return domain;
}

bool is_recorded(const ModelDescription& model, const std::string& name) {
  if (model.splitting || model.settable) return false;
  return !model.run.record || std::ranges::count(*model.run.record, name, &Text::text) > 0;
}

}  // namespace

void lower_observations(Compilation& c) {
  const ModelDescription& model = c.description;
  std::map<std::string_view, const ObservationDescription*> by_name;
  for (const ObservationDescription& observation : model.observations) by_name[observation.name.text] = &observation;
  std::vector<Domain> domains;
  for (const auto& [name, observation] : by_name) domains.push_back(lower_observation(c, *observation));
  if (model.data.tables.empty()) return;
  if (domains.empty())
    throw InputError({model.file}, "[data] needs [observations], which say how its columns come from the model");
  read_data(c, domains);
}

void record_observations(Compilation& c) {
  Net& net = c.net;
  if (net.observations.empty()) return;
  for (const ObservationDescription& given : c.description.observations) {
    if (!is_recorded(c.description, given.name.text)) continue;
    const auto has_name = [&](const Observation& x) { return x.variable.name == given.name.text; };
    Observation& observation = *std::ranges::find_if(net.observations, has_name);
    observation.recorded = static_cast<std::uint32_t>(net.layout.paths.size());
    net.layout.paths.push_back(observation.variable);
  }
  if (net.data.empty()) return net.data.push_back({.times = net.layout.times});
  store_data(net);
  for (const Observation& observation : net.observations)
    if (DataRows& rows = net.data[observation.rows];
        (observation.law.uses & uses::history) && rows.times.size() == rows.lines.size())
      rows.times = rows_until(rows, net.until());
}

void lower_filtering(Compilation& c) {
  const ModelDescription& model = c.description;
  const auto refuse = [&](const std::string& cause) { throw InputError({model.file}, cause); };
  if (model.data.tables.empty()) refuse("the model has no [data]");
  if (!model.run.score.empty() || !model.proposal.empty() || model.splitting)
    refuse("a model with `score`, [proposal] or [splitting] cannot be filtered or fitted");
  if (model.draws)
    refuse("a model with `draws` cannot be filtered or fitted; give them in a file that imports it, or by --draws");
  bool has_rows = false;
  for (const DataRows& rows : c.net.data) {
    if (rows.observed == 0) continue;
    has_rows = true;
    if (const double last = rows.times[rows.observed - 1]; last > c.net.until())
      throw InputError({rows.file, rows.lines[rows.observed - 1]},
                       fmt::format("the time {} is after until = {}; move the horizon, or leave later rows out with "
                                   "`until` in [data]",
                                   last, c.net.until()));
  }
  if (!has_rows) throw InputError(model.data.until.source, "[data]: `until` is before the first row");
  c.net.pauses = c.net.is_filtered = true;
  if (!model.run.replicates) c.net.layout.replicates = 1000;  // one draw says nothing of a posterior
}

}  // namespace clockrace
