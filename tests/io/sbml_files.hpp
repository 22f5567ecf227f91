// Writes SBML Level 3 for tests, from formulas in libSBML's infix notation.
#pragma once

#include "model_runs.hpp"

#include <fmt/format.h>
#include <sbml/math/L3Parser.h>
#include <sbml/math/MathML.h>

#include <map>

namespace sbml_files {

LIBSBML_CPP_NAMESPACE_USE

inline std::string mathml(const std::string& formula) {
  const std::unique_ptr<ASTNode> math(SBML_parseL3Formula(formula.c_str()));
  const std::string text = writeMathMLToStdString(math.get());
  return text.substr(text.find("<math"));
}

// As imported by a TOML file with these lines.
inline clockrace::ModelDescription importing(const std::string& sbml, const std::string& toml = "") {
  const std::string file = "import = 'm.xml'\n" + toml + "\n[run]\ntimes = [0, 1, 2, 3]";
  return clockrace::read_model(clockrace::ModelFiles{"m.toml", {{"m.toml", file}, {"m.xml", sbml}}});
}

struct EventText {
  std::string trigger;
  std::map<std::string, std::string> assignments;
  std::string delay, priority;
  bool holds_before_start = false, persistent = true, values_from_trigger_time = true;
};

// It has the compartment V, of size 2.
class Sbml {
 public:
  Sbml() { add("Compartments", R"(<compartment id="V" size="2" constant="false"/>)"); }

  Sbml& add(const std::string& list, const std::string& element) {
    lists_[list] += element + "\n";
    return *this;
  }

  Sbml& species(const std::string& id, double amount, bool stands_for_amount = true) {
    return add("Species", fmt::format(R"(<species id="{}" compartment="V" initialAmount="{}" hasOnlySubstanceUnits="{}"
      boundaryCondition="false" constant="false"/>)",
                                      id, amount, stands_for_amount));
  }

  Sbml& parameter(const std::string& id, double value = 0) {
    return add("Parameters", fmt::format(R"(<parameter id="{}" value="{}" constant="false"/>)", id, value));
  }

  // `kind` is "assignment" or "rate".
  Sbml& rule(const std::string& kind, const std::string& id, const std::string& formula) {
    return add("Rules", fmt::format(R"(<{0}Rule variable="{1}">{2}</{0}Rule>)", kind, id, mathml(formula)));
  }

  Sbml& observe(const std::string& id, const std::string& formula) {
    return parameter(id).rule("assignment", id, formula);
  }

  // Each letter of a side is a species. Its reference has an id if the side is `named`, such as R_A.
  Sbml& reaction(const std::string& from, const std::string& to, const std::string& law, bool reversible = false,
                 bool named = false) {
    const auto side = [&](const std::string& list, const std::string& letters) {
      std::string text;
      for (const char id : letters)
        text += fmt::format(R"(<speciesReference {} species="{}" stoichiometry="1" constant="false"/>)",
                            named ? fmt::format(R"(id="R_{}")", id) : "", id);
      return text.empty() ? text : fmt::format("<listOf{0}>{1}</listOf{0}>", list, text);
    };
    return add("Reactions",
               fmt::format(R"(<reaction id="R" reversible="{}">{}{}<kineticLaw>{}</kineticLaw></reaction>)", reversible,
                           side("Reactants", from), side("Products", to), mathml(law)));
  }

  Sbml& event(const EventText& event) {
    const auto part = [](const std::string& tag, const std::string& formula) {
      return formula.empty() ? formula : fmt::format("<{0}>{1}</{0}>", tag, mathml(formula));
    };
    std::string assignments;
    for (const auto& [id, value] : event.assignments)
      assignments += fmt::format(R"(<eventAssignment variable="{}">{}</eventAssignment>)", id, mathml(value));
    return add("Events", fmt::format(R"(<event id="E{}" useValuesFromTriggerTime="{}">
      <trigger initialValue="{}" persistent="{}">{}</trigger>{}{}<listOfEventAssignments>{}</listOfEventAssignments></event>)",
                                     ++events_, event.values_from_trigger_time, event.holds_before_start,
                                     event.persistent, mathml(event.trigger), part("priority", event.priority),
                                     part("delay", event.delay), assignments));
  }

  std::string text() const {
    std::string text = R"(<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"><model substanceUnits="mole">)";
    for (const auto& [list, elements] : lists_) text += fmt::format("<listOf{0}>{1}</listOf{0}>\n", list, elements);
    return text + "</model></sbml>";
  }

  model_runs::Paths run(const std::string& method, std::size_t replicates = 1, const std::string& toml = "") const {
    return model_runs::run(importing(text(), toml), method, {replicates});
  }

 private:
  std::map<std::string, std::string> lists_;
  int events_ = 0;
};

}  // namespace sbml_files
