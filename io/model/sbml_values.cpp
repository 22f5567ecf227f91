// Compartments, species, parameters and the rules that set them.
#include <clockrace/io/model/sbml_import.hpp>
#include <clockrace/io/model/text.hpp>

#include <cmath>

namespace clockrace::sbml {
namespace {

Symbol& target(Import& import, const SBase& element, const std::string& id) {
  const auto found = import.symbols.values.find(id);
  if (found == import.symbols.values.end()) import.refuse(element, fmt::format("unknown id '{}'", id));
  return found->second;
}

void declare_species(const Import& import, const Species& species, Symbol& symbol) {
  const Compartment* compartment = import.sbml.getCompartment(species.getCompartment());
  if (!compartment) import.refuse(species, fmt::format("unknown compartment '{}'", species.getCompartment()));
  symbol.is_species = true;
  symbol.is_held = species.getBoundaryCondition() || species.getConstant();
  symbol.conversion_factor =
      species.isSetConversionFactor() ? species.getConversionFactor() : import.sbml.getConversionFactor();
  const bool is_point = compartment->getSpatialDimensionsAsDouble() == 0 && !compartment->isSetSize();
  if (!species.getHasOnlySubstanceUnits() && !is_point) symbol.compartment = compartment->getId();
  if (species.isSetInitialAmount()) {
    symbol.initial_value = species.getInitialAmount();
  } else if (species.isSetInitialConcentration()) {
    symbol.initial_value = species.getInitialConcentration();
    symbol.initial_compartment = compartment->getId();
  }
}

void declare(Import& import, const SBase& element) {
  Symbol symbol{import.names.of(element.getId())};
  if (const auto* species = dynamic_cast<const Species*>(&element)) declare_species(import, *species, symbol);
  if (const auto* compartment = dynamic_cast<const Compartment*>(&element))
    symbol.initial_value = compartment->isSetSize() ? compartment->getSize() : 1;
  if (const auto* parameter = dynamic_cast<const Parameter*>(&element); parameter && parameter->isSetValue())
    symbol.initial_value = parameter->getValue();
  if (const auto* reference = dynamic_cast<const SpeciesReference*>(&element))
    symbol.initial_value = written_stoichiometry(*reference);
  if (!import.symbols.values.emplace(element.getId(), symbol).second) import.refuse(element, "its id is used twice");
}

void declare_kinetics(Import& import, const Reaction& reaction) {
  const KineticLaw* law = reaction.getKineticLaw();
  if (!law) import.refuse(reaction, "it has no kinetic law");
  KineticMath kinetics{law->getMath()};
  for (unsigned i = 0; i < law->getNumParameters(); ++i) {
    const Parameter& local = *law->getParameter(i);
    if (!local.isSetValue()) import.refuse(local, "it has no value");
    const std::string name =
        import.add_parameter(reaction.getId() + "_" + local.getId(), expression_of(local.getValue()), local);
    kinetics.local_parameters[local.getId()].value = constant(name, local.getValue() < 0);
  }
  if (!import.symbols.reactions.emplace(reaction.getId(), kinetics).second)
    import.refuse(reaction, "its id is used twice");
  for (const auto& [sign, side] : {std::pair{-1, reaction.getListOfReactants()}, {1, reaction.getListOfProducts()}}) {
    for (const auto* reference : all<SpeciesReference>(side)) {
      const auto species = import.symbols.values.find(reference->getSpecies());
      if (species == import.symbols.values.end() || !species->second.is_species)
        import.refuse(reaction, fmt::format("unknown species '{}'", reference->getSpecies()));
      species->second.roles.push_back({reaction.getId(), reference, sign < 0});
    }
  }
}

// A rule or an assignment with no formula does nothing.
void declare_formulas(Import& import) {
  const Model& sbml = import.sbml;
  for (const auto* function : all<FunctionDefinition>(sbml.getListOfFunctionDefinitions()))
    import.symbols.functions[function->getId()] = function->getMath();
  for (const auto* assignment : all<InitialAssignment>(sbml.getListOfInitialAssignments()))
    target(import, *assignment, assignment->getSymbol()).initial_assignment = assignment->getMath();
  for (const Rule* rule : all<Rule>(sbml.getListOfRules())) {
    if (!rule->isSetMath()) continue;
    if (rule->isAlgebraic()) import.refuse(*rule, "algebraic rules are not supported");
    Symbol& symbol = target(import, *rule, rule->getVariable());
    if (symbol.rule || symbol.rate_rule) import.refuse(*rule, "another rule has the same variable");
    (rule->isRate() ? symbol.rate_rule : symbol.rule) = rule->getMath();
  }
  for (const Event* event : all<Event>(sbml.getListOfEvents()))
    for (const auto* assignment : all<EventAssignment>(event->getListOfEventAssignments()))
      target(import, *assignment, assignment->getVariable()).is_assigned |= assignment->isSetMath();
}

class ValueWriter {
 public:
  ValueWriter(Import& import, const SBase& element)
      : import_(import),
        element_(element),
        id_(element.getId()),
        symbol_(import.symbols.values.at(id_)),
        now_(import.translator(element, Reading::by_name)),
        at_start_(import.translator(element, Reading::initial)) {}

  void write() {
    symbol_.store = symbol_.name;
    if (symbol_.is_species || symbol_.rule || symbol_.rate_rule)
      import_.model.run.record->push_back(text(symbol_.name));
    if (symbol_.rule) return observe(now_.as_amount(id_, now_.translate(symbol_.rule))->text);
    if (symbol_.rate_rule) return add_continuous();
    // A parameter without a value is an error only where it is used.
    if (!symbol_.varies() && !symbol_.initial_value && !symbol_.initial_assignment) return;
    const std::string initial = at_start_.initial_amount(id_)->text;
    if (symbol_.is_species) return add_species(initial);
    // The language's parameters must be numbers.
    if (initial == expression_of(NAN) && !symbol_.is_assigned) return observe(initial);
    import_.model.parameters.push_back({text(symbol_.name), {}, text(initial)});
  }

 private:
  Text text(std::string content) const { return {std::move(content), import_.at(element_)}; }
  void observe(const std::string& value) { import_.model.observables.push_back({text(symbol_.name), {}, text(value)}); }

  void add_species(const std::string& initial) {
    if (symbol_.is_held) {
      symbol_.store = import_.add_parameter(id_ + "_amount", initial, element_);
      return observe(symbol_.store);
    }
    const TokenScale& scale = *import_.scale;
    if (scale) symbol_.store = import_.names.fresh(id_ + "_tokens");
    symbol_.stores = Symbol::Stores::tokens;
    import_.model.places.push_back(scale.place(text(symbol_.store), {}, initial));
    import_.model.places.back().is_amount = true;
    if (scale) observe(scale.amount(symbol_.store));
  }

  // The rule of a concentration does not say how the amount changes if the compartment does.
  void add_continuous() {
    Formula initial = at_start_.initial_amount(id_), slope = now_.translate(symbol_.rate_rule);
    if (!symbol_.compartment.empty() && import_.symbols.values.at(symbol_.compartment).varies()) {
      symbol_.store = import_.names.fresh(id_ + "_concentration");
      symbol_.stores = Symbol::Stores::concentration;
      initial = quotient(initial, at_start_.value_of(symbol_.compartment));
      observe(now_.as_amount(id_, variable(symbol_.store))->text);
    } else {
      slope = now_.as_amount(id_, slope);
    }
    import_.model.places.push_back({text(symbol_.store), {}, text(initial->text), nullptr, text(slope->text)});
  }

  Import& import_;
  const SBase& element_;
  const std::string& id_;
  Symbol& symbol_;
  Translator now_, at_start_;
};

}  // namespace

void declare_symbols(Import& import) {
  for (const SBase* element : import.values) declare(import, *element);
  declare_formulas(import);
  for (const SBase* element : import.values) {
    Symbol& symbol = import.symbols.values.at(element->getId());
    if (symbol.varies() && !symbol.rule && !symbol.initial_assignment && !symbol.initial_value)
      symbol.unknown_start = import.add_parameter(element->getId() + "_initial", "", *element);
  }
  for (const Reaction* reaction : all<Reaction>(import.sbml.getListOfReactions())) declare_kinetics(import, *reaction);
}

void add_values(Import& import) {
  for (const SBase* element : import.values) ValueWriter(import, *element).write();
}

}  // namespace clockrace::sbml
