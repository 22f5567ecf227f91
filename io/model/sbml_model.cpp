// Reads SBML.
#include <clockrace/io/model/sbml_document.hpp>
#include <clockrace/io/model/sbml_import.hpp>

#include <cmath>

namespace clockrace {
namespace sbml {
namespace {

void reserve_names(Import& import) {
  const Model& sbml = import.sbml;
  for (const ListOf* list : std::initializer_list<const ListOf*>{sbml.getListOfCompartments(), sbml.getListOfSpecies(),
                                                                 sbml.getListOfParameters()})
    for (const SBase* element : all<SBase>(list)) import.values.push_back(element);
  for (const Reaction* reaction : all<Reaction>(sbml.getListOfReactions()))
    for (const ListOf* side : {reaction->getListOfReactants(), reaction->getListOfProducts()})
      for (const SBase* reference : all<SBase>(side))
        if (reference->isSetId() && sbml.getLevel() > 2) import.values.push_back(reference);
  for (const SBase* element : import.values) import.names.reserve(element->getId());
  for (const ListOf* list : std::initializer_list<const ListOf*>{sbml.getListOfReactions(), sbml.getListOfEvents()})
    for (const SBase* element : all<SBase>(list)) import.transition_names.reserve(element->getId());
}

void refuse_constraints(const Import& import) {
  for (const Constraint* constraint : all<Constraint>(import.sbml.getListOfConstraints()))
    if (constraint->isSetMath()) import.refuse(*constraint, "constraints are not supported");
}

// In one unit of a species' amount; 0 if that is not a number of moles or items.
double molecules_per_unit(const Model& sbml, const Species& species) {
  std::string id = species.getSubstanceUnits();
  if (id.empty()) id = sbml.getLevel() > 2 ? sbml.getSubstanceUnits() : "substance";
  const UnitDefinition* definition = sbml.getUnitDefinition(id);
  if (!definition) return id == "mole" || id == "substance" ? avogadro : id == "item" ? 1 : 0;
  const Unit* unit = definition->getNumUnits() == 1 ? definition->getUnit(0) : nullptr;
  if (!unit || unit->getExponentAsDouble() != 1 || !(unit->isMole() || unit->isItem())) return 0;
  return (unit->isMole() ? avogadro : 1) * unit->getMultiplier() * std::pow(10, unit->getScale());
}

// If all species agree.
double molecules_per_unit(const Model& sbml) {
  std::set<double> factors;
  for (const Species* species : all<Species>(sbml.getListOfSpecies()))
    factors.insert(molecules_per_unit(sbml, *species));
  return factors.size() == 1 ? *factors.begin() : 0;
}

}  // namespace
}  // namespace sbml

ModelDescription read_sbml(const SourceFile& file, const Text& tokens_per_unit, ModelSource& source) {
  const auto document = sbml::read_document(file, source);
  sbml::Import import{*document->getModel(), file.name};
  import.model.file = file.name;
  import.model.run.record.emplace();
  sbml::refuse_constraints(import);
  sbml::reserve_names(import);
  import.scale.emplace(tokens_per_unit, import.names, import.model);
  import.model.amounts->molecules_per_unit = sbml::molecules_per_unit(import.sbml);
  sbml::declare_symbols(import);
  sbml::add_values(import);
  sbml::add_reactions(import);
  sbml::add_events(import);
  return std::move(import.model);
}

}  // namespace clockrace
