// The state of reading one SBML model, and the parts of that job. docs/importing.md says what each element becomes.
#pragma once

#include <clockrace/io/model/sbml_math.hpp>

#include <fmt/format.h>
#include <sbml/SBMLTypes.h>

namespace clockrace::sbml {

LIBSBML_CPP_NAMESPACE_USE

using Reading = Translator::Reading;

template <class Element>
std::vector<const Element*> all(const ListOf* list) {
  std::vector<const Element*> elements;
  for (unsigned i = 0; list && i < list->size(); ++i) elements.push_back(static_cast<const Element*>(list->get(i)));
  return elements;
}

struct Import {
  const Model& sbml;
  std::string file;
  ModelDescription model;
  ImportedNames names, transition_names;
  std::optional<TokenScale> scale;
  Symbols symbols;
  std::vector<const SBase*> values;  // the elements whose ids stand for numbers

  Source at(const SBase& element) const { return {file, element.getLine()}; }

  static std::string subject(const SBase& element) {
    return element.isSetId() ? fmt::format("{} '{}'", element.getElementName(), element.getId())
                             : element.getElementName();
  }

  [[noreturn]] void refuse(const SBase& element, std::string_view cause) const {
    throw InputError(at(element), fmt::format("{}: {}", subject(element), cause));
  }

  Translator translator(const SBase& element, Reading reading) const {
    return {symbols, reading, at(element), subject(element)};
  }

  // Returns its name, which is as near the wish as it can be.
  std::string add_parameter(const std::string& wish, const std::string& value, const SBase& element) {
    const std::string name = names.fresh(wish);
    model.parameters.push_back({{name, at(element)}, {}, {value, at(element)}});
    return name;
  }

  // Adds the transitions that `write` returns, as an element's form in tokens. If it throws InputError, the methods
  // that need that form are refused with it.
  template <class Write>
  void add_token_form(const std::string& name, const SBase& element, const std::string& group, Write write) {
    std::vector<TransitionDescription> transitions;
    try {
      transitions = write();
    } catch (const InputError& error) {
      transitions.push_back({.name = {name, at(element)}, .form = {.refusal = error.what()}});
    }
    for (TransitionDescription& transition : transitions) {
      transition.form.serves = ImportedForm::Serves::tokens;
      transition.form.element = group;
      model.transitions.push_back(std::move(transition));
    }
  }
};

// Each in turn. They throw InputError.
void declare_symbols(Import& import);
void add_values(Import& import);
void add_reactions(Import& import);
void add_events(Import& import);

}  // namespace clockrace::sbml
