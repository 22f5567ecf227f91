// Reads SBML Levels 2 and 3. docs/importing.md says what each element becomes.
#include <clockrace/io/model/sbml_document.hpp>
#include <clockrace/io/model/sbml_math.hpp>
#include <clockrace/io/model/text.hpp>

#include <fmt/format.h>
#include <sbml/SBMLTypes.h>

LIBSBML_CPP_NAMESPACE_USE

namespace clockrace {
namespace sbml {
namespace {

using Reading = Translator::Reading;

constexpr const char* before_any_event = "1000000000";  // the priority of watching triggers

template <class Element>
std::vector<const Element*> all(const ListOf* list) {
  std::vector<const Element*> elements;
  for (unsigned i = 0; list && i < list->size(); ++i) elements.push_back(static_cast<const Element*>(list->get(i)));
  return elements;
}

class Importer {
 public:
  Importer(const Model& sbml, const std::string& file, const Text& tokens_per_unit) : sbml_(sbml), file_(file) {
    model_.file = file;
    model_.run.record.emplace();
    for (const ListOf* list : std::initializer_list<const ListOf*>{sbml.getListOfCompartments(),
                                                                   sbml.getListOfSpecies(), sbml.getListOfParameters()})
      for (const SBase* element : all<SBase>(list)) values_.push_back(element);
    for (const Reaction* reaction : all<Reaction>(sbml.getListOfReactions()))
      for (const ListOf* side : {reaction->getListOfReactants(), reaction->getListOfProducts()})
        for (const SBase* reference : all<SBase>(side))
          if (reference->isSetId() && sbml.getLevel() > 2) values_.push_back(reference);
    for (const SBase* element : values_) names_.reserve(element->getId());
    for (const SBase* element : all<SBase>(sbml.getListOfReactions())) transition_names_.reserve(element->getId());
    for (const SBase* element : all<SBase>(sbml.getListOfEvents())) transition_names_.reserve(element->getId());
    scale_.emplace(tokens_per_unit, names_, model_);
  }

  ModelDescription read() {
    if (sbml_.getNumConstraints() > 0) refuse(*sbml_.getConstraint(0), "constraints are not supported");
    for (const SBase* element : values_) declare(*element);
    declare_formulas();
    for (const SBase* element : values_) add_value(*element);
    for (const Reaction* reaction : all<Reaction>(sbml_.getListOfReactions())) add_reaction(*reaction);
    for (const Event* event : all<Event>(sbml_.getListOfEvents())) add_event(*event);
    return std::move(model_);
  }

 private:
  Source at(const SBase& element) const { return {file_, element.getLine()}; }

  static std::string subject(const SBase& element) {
    return element.isSetId() ? fmt::format("{} '{}'", element.getElementName(), element.getId())
                             : element.getElementName();
  }

  [[noreturn]] void refuse(const SBase& element, std::string_view cause) const {
    throw InputError(at(element), fmt::format("{}: {}", subject(element), cause));
  }

  Translator translator(const SBase& element, Reading reading) const {
    return {symbols_, reading, at(element), subject(element)};
  }

  Symbol& target(const SBase& element, const std::string& id) {
    const auto found = symbols_.values.find(id);
    if (found == symbols_.values.end()) refuse(element, fmt::format("unknown id '{}'", id));
    return found->second;
  }

  std::string add_parameter(const std::string& wish, const std::string& value, const SBase& element) {
    const std::string name = names_.fresh(wish);
    model_.parameters.push_back({{name, at(element)}, {}, {value, at(element)}});
    return name;
  }

  TransitionDescription& add_transition(const std::string& name, const SBase& element) {
    return model_.transitions.emplace_back(TransitionDescription{{name, at(element)}});
  }

  void declare_species(const Species& species, Symbol& symbol) {
    species_[species.getId()] = &species;
    const Compartment* compartment = sbml_.getCompartment(species.getCompartment());
    if (!compartment) refuse(species, fmt::format("unknown compartment '{}'", species.getCompartment()));
    symbol.is_species = true;
    if (!species.getHasOnlySubstanceUnits() && compartment->getSpatialDimensionsAsDouble() != 0)
      symbol.compartment = compartment->getId();
    if (species.isSetInitialAmount()) {
      symbol.initial_value = species.getInitialAmount();
    } else if (species.isSetInitialConcentration()) {
      symbol.initial_value = species.getInitialConcentration();
      symbol.initial_compartment = compartment->getId();
    }
  }

  void declare(const SBase& element) {
    Symbol symbol{names_.of(element.getId())};
    if (const auto* species = dynamic_cast<const Species*>(&element)) declare_species(*species, symbol);
    if (const auto* compartment = dynamic_cast<const Compartment*>(&element))
      symbol.initial_value = compartment->isSetSize() ? compartment->getSize() : 1;
    if (const auto* parameter = dynamic_cast<const Parameter*>(&element); parameter && parameter->isSetValue())
      symbol.initial_value = parameter->getValue();
    if (const auto* reference = dynamic_cast<const SpeciesReference*>(&element);
        reference && reference->isSetStoichiometry())
      symbol.initial_value = reference->getStoichiometry();
    if (!symbols_.values.emplace(element.getId(), symbol).second) refuse(element, "its id is used twice");
  }

  void declare_formulas() {
    for (const auto* function : all<FunctionDefinition>(sbml_.getListOfFunctionDefinitions()))
      symbols_.functions[function->getId()] = function->getMath();
    for (const auto* assignment : all<InitialAssignment>(sbml_.getListOfInitialAssignments()))
      target(*assignment, assignment->getSymbol()).initial_assignment = assignment->getMath();
    for (const Rule* rule : all<Rule>(sbml_.getListOfRules())) {
      if (!rule->isAssignment())
        refuse(*rule, rule->isRate() ? "rate rules are not supported" : "algebraic rules are not supported");
      target(*rule, rule->getVariable()).rule = rule->getMath();
    }
    for (const Event* event : all<Event>(sbml_.getListOfEvents()))
      for (const auto* assignment : all<EventAssignment>(event->getListOfEventAssignments()))
        target(*assignment, assignment->getVariable()).is_assigned = true;
    for (const Reaction* reaction : all<Reaction>(sbml_.getListOfReactions())) declare_kinetics(*reaction);
  }

  void declare_kinetics(const Reaction& reaction) {
    const KineticLaw* law = reaction.getKineticLaw();
    if (!law) refuse(reaction, "it has no kinetic law");
    KineticMath kinetics{law->getMath()};
    for (unsigned i = 0; i < law->getNumParameters(); ++i) {
      const Parameter& local = *law->getParameter(i);
      if (!local.isSetValue()) refuse(local, "it has no value");
      kinetics.local_parameters[local.getId()] =
          constant(add_parameter(reaction.getId() + "_" + local.getId(), expression_of(local.getValue()), local));
    }
    if (!symbols_.reactions.emplace(reaction.getId(), kinetics).second) refuse(reaction, "its id is used twice");
  }

  void add_value(const SBase& element) {
    const std::string& id = element.getId();
    const Symbol& symbol = symbols_.values.at(id);
    const Text name{symbol.name, at(element)};
    const auto observe = [&](const std::string& value) {
      model_.observables.push_back({name, {}, {value, at(element)}});
    };
    if (symbol.is_species || symbol.rule) model_.run.record->push_back(name);
    if (symbol.rule) {
      Translator rule = translator(element, Reading::by_name);
      return observe(rule.as_amount(id, rule.translate(symbol.rule))->text);
    }
    // A parameter without a value is an error only where it is used.
    if (!symbol.is_species && !symbol.is_assigned && !symbol.initial_value && !symbol.initial_assignment) return;
    const std::string initial = translator(element, Reading::initial).initial_amount(id)->text;
    const auto* species = dynamic_cast<const Species*>(&element);
    if (!species) {
      model_.parameters.push_back({name, {}, {initial, at(element)}});
    } else if (species->getBoundaryCondition() || species->getConstant()) {
      observe(held_amounts_[id] = add_parameter(id + "_amount", initial, element));
    } else {
      const std::string& place = places_[id] = *scale_ ? names_.fresh(id + "_tokens") : symbol.name;
      model_.places.push_back(scale_->place({place, at(element)}, {}, initial));
      if (*scale_) observe(scale_->amount(place));
    }
  }

  Formula coefficient(const Reaction& reaction, const SpeciesReference& reference, const Species& species) const {
    Translator math = translator(reaction, Reading::expanded);
    Formula value = number(std::isnan(reference.getStoichiometry()) ? 1 : reference.getStoichiometry());
    if (reference.isSetStoichiometryMath()) value = math.translate(reference.getStoichiometryMath()->getMath());
    if (reference.isSetId() && sbml_.getLevel() > 2) value = math.value_of(reference.getId());
    const std::string& factor =
        species.isSetConversionFactor() ? species.getConversionFactor() : sbml_.getConversionFactor();
    if (!factor.empty()) value = product({value, math.value_of(factor)});
    if (value->varies) math.refuse("a stoichiometry that changes during the run is not supported");
    return value;
  }

  // Adds the side's species to `ids`, and returns its text, which leaves out those that reactions do not change.
  std::string side(const Reaction& reaction, const ListOf* references, std::set<std::string>& ids) const {
    std::string text;
    for (const auto* reference : all<SpeciesReference>(references)) {
      const std::string& id = reference->getSpecies();
      if (!species_.contains(id)) refuse(reaction, fmt::format("unknown species '{}'", id));
      const Species* species = species_.at(id);
      ids.insert(id);
      if (species->getBoundaryCondition() || species->getConstant()) continue;
      if (!places_.contains(id)) refuse(reaction, fmt::format("it changes '{}', which a rule also sets", id));
      const std::string count = enclosed(coefficient(reaction, *reference, *species));
      if (count != "0")
        text += fmt::format("{}{}{}", text.empty() ? "" : " + ", count == "1" ? "" : count + " ", places_.at(id));
    }
    return text;
  }

  void add_reaction(const Reaction& reaction) {
    if (reaction.isSetFast() && reaction.getFast()) refuse(reaction, "fast reactions are not supported");
    std::set<std::string> reactants, products;
    const std::string left = side(reaction, reaction.getListOfReactants(), reactants);
    const std::string right = side(reaction, reaction.getListOfProducts(), products);
    const auto add = [&](const std::string& name, const std::string& from, const std::string& to, const Formula& law) {
      TransitionDescription& transition = add_transition(name, reaction);
      transition.reaction = {from + " -> " + to, at(reaction)};
      transition.hazard = {scale_->rate(law->text, 0), at(reaction)};
    };
    const std::string& id = reaction.getId();
    const Formula law =
        translator(reaction, reaction.getReversible() ? Reading::expanded : Reading::by_name).value_of(id);
    const auto directions = reaction.getReversible() ? split_directions(law, reactants, products) : Directions{law};
    if (!directions)
      refuse(reaction,
             "it is reversible, but its kinetic law is not a forward rate less a reverse rate; write two "
             "reactions, or set reversible=\"false\"");
    add(transition_names_.of(id), left, right, directions->forward);
    if (directions->reverse) add(transition_names_.fresh(id + "_reverse"), right, left, directions->reverse);
  }

  // Guards cannot read the time, so `at` transitions keep a parameter at the last threshold passed. One parameter
  // serves them all, so events that share a time are triggered together. It starts just below 0, where "time > 0" is
  // false.
  Formula time_condition(const Event& event, const Formula& threshold, bool strict) {
    if (time_passed_.empty()) time_passed_ = add_parameter("time_passed", "-1e-300", event);
    if (thresholds_.insert(threshold->text).second) {
      TransitionDescription& pass =
          add_transition(transition_names_.fresh(fmt::format("pass_time_{}", thresholds_.size())), event);
      pass.at = {fmt::format("max({}, 0)", threshold->text), at(event)};
      pass.priority = {before_any_event, at(event)};
      pass.actions = {{fmt::format("{0} = max({0}, max(t, {1}))", time_passed_, threshold->text), at(event)}};
    }
    return infix(">=", {variable(strict ? time_passed_ : fmt::format("max({}, 0)", time_passed_)), threshold},
                 FormulaNode::Sign::not_negative);
  }

  std::string fixed_formula(const Event& event, Math math, std::string_view what) const {
    const Formula formula = translator(event, Reading::expanded).translate(math);
    if (formula->varies) refuse(event, fmt::format("a {} that changes during the run is not supported", what));
    return formula->text;
  }

  // Every value is computed before any is assigned: when the event is triggered, or when it is executed.
  void add_assignments(const Event& event, TransitionDescription& trigger, TransitionDescription& execute) {
    std::vector<Text> stores;
    for (const auto* assignment : all<EventAssignment>(event.getListOfEventAssignments())) {
      const std::string& id = assignment->getVariable();
      if (!assignment->isSetMath()) continue;
      if (symbols_.values.at(id).rule) refuse(event, fmt::format("it assigns '{}', which a rule also sets", id));
      Translator math = translator(event, Reading::by_name);
      const Formula amount = math.as_amount(id, math.translate(assignment->getMath()));
      const Source source = at(*assignment);
      std::string value = amount->text;
      if (amount->varies && event.getUseValuesFromTriggerTime()) {
        if (execute.delay)
          refuse(event, "a delayed event that assigns changing values from its trigger time is not supported");
        value = add_parameter(execute.name.text + "_" + id, "0", event);
        trigger.actions.emplace_back(value + " = " + amount->text, source);
      } else if (amount->varies) {
        value = names_.fresh("new_" + id);
        execute.actions.emplace_back("let " + value + " = " + amount->text, source);
      }
      if (places_.contains(id))
        stores.emplace_back(places_.at(id) + " = " + scale_->tokens(value), source);
      else
        stores.emplace_back((held_amounts_.contains(id) ? held_amounts_.at(id) : names_.of(id)) + " = " + value,
                            source);
    }
    execute.actions.insert(execute.actions.end(), stores.begin(), stores.end());
  }

  // A rising edge puts a token in a place of pending executions. A latch waits for the trigger to fall again.
  void add_event(const Event& event) {
    const Trigger* trigger = event.getTrigger();
    if (!trigger || !trigger->isSetMath()) return;  // it can never fire
    const std::string name = event.isSetId() ? transition_names_.of(event.getId())
                                             : transition_names_.fresh(fmt::format("event_{}", event.getLine()));
    const Source source = at(event);
    const std::string condition = enclosed(
        translator(event, Reading::expanded).trigger(trigger->getMath(), [&](const Formula& threshold, bool strict) {
          return time_condition(event, threshold, strict);
        }));
    const bool level_2 = sbml_.getLevel() == 2;
    const std::string armed = add_parameter(name + "_armed", level_2 || trigger->getInitialValue() ? "0" : "1", event);
    const std::string pending = names_.fresh(name + "_pending");
    model_.places.push_back({{pending, source}});

    const auto watch = [&](const std::string& suffix, const std::string& guard, const std::string& action) {
      TransitionDescription watcher{{transition_names_.fresh(name + suffix), source}};
      watcher.immediate = true;
      watcher.priority = {before_any_event, source};
      watcher.guard = {guard, source};
      watcher.actions = {{action, source}};
      return watcher;
    };
    TransitionDescription rise = watch("_triggered", fmt::format("{} == 1 and {}", armed, condition), armed + " = 0");
    TransitionDescription fall = watch("_rearmed", fmt::format("{} == 0 and not {}", armed, condition), armed + " = 1");
    rise.reaction = {"-> " + pending, source};
    if (!level_2 && !trigger->getPersistent()) fall.actions.emplace_back(pending + " = 0", source);

    TransitionDescription execute{{name, source}};
    execute.reaction = {pending + " ->", source};
    const std::string delay = event.isSetDelay() && event.getDelay()->isSetMath()
                                  ? fixed_formula(event, event.getDelay()->getMath(), "delay")
                                  : "0";
    execute.immediate = delay == "0";
    if (!execute.immediate) execute.delay = {"fixed(" + delay + ")", source};
    if (event.isSetPriority() && event.getPriority()->isSetMath())
      execute.priority = {fixed_formula(event, event.getPriority()->getMath(), "priority"), source};
    add_assignments(event, rise, execute);
    model_.transitions.insert(model_.transitions.end(), {rise, fall, execute});
  }

  const Model& sbml_;
  const std::string& file_;
  ModelDescription model_;
  ImportedNames names_, transition_names_;
  std::optional<TokenScale> scale_;
  Symbols symbols_;
  std::vector<const SBase*> values_;                           // the elements whose ids stand for numbers
  std::unordered_map<std::string, std::string> places_;        // by species id
  std::unordered_map<std::string, std::string> held_amounts_;  // the parameters of boundary and constant species
  std::unordered_map<std::string, const Species*> species_;
  std::string time_passed_;
  std::set<std::string> thresholds_;
};

}  // namespace
}  // namespace sbml

ModelDescription read_sbml(const SourceFile& file, const Text& tokens_per_unit) {
  const auto document = sbml::parse(file);
  return sbml::Importer(*document->getModel(), file.name, tokens_per_unit).read();
}

}  // namespace clockrace
