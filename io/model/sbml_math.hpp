// Translates MathML. Only the SBML importer includes this.
#pragma once

#include <clockrace/io/model/imported.hpp>
#include <clockrace/io/model/sbml_formula.hpp>

#include <sbml/common/libsbml-namespace.h>

#include <functional>
#include <map>

LIBSBML_CPP_NAMESPACE_BEGIN
class ASTNode;
LIBSBML_CPP_NAMESPACE_END

namespace clockrace::sbml {

using Math = const LIBSBML_CPP_NAMESPACE_QUALIFIER ASTNode*;

// What an id stands for in a formula.
struct Symbol {
  std::string name;         // of a parameter, place or observable; a species' holds its amount
  std::string compartment;  // the id of the compartment to divide by, for a species that stands for a concentration
  Math rule = nullptr;      // an assignment rule
  Math initial_assignment = nullptr;
  std::optional<double> initial_value;
  std::string initial_compartment;  // to multiply by, if the initial value is a concentration
  bool is_species = false;
  bool is_assigned = false;  // by an event
};

// A reaction's id stands for its kinetic law.
struct KineticMath {
  Math math = nullptr;
  std::map<std::string, Formula> local_parameters;
};

struct Symbols {
  std::unordered_map<std::string, Symbol> values;
  std::unordered_map<std::string, Math> functions;
  std::unordered_map<std::string, KineticMath> reactions;
};

class Translator {
 public:
  enum class Reading {
    by_name,   // a rule's variable is its observable
    expanded,  // rules are written out
    initial,   // the value at time 0, in terms of constant parameters
  };

  // Given `time > threshold` (strict) or `time >= threshold`, returns a condition that does not use the time.
  using TimeCondition = std::function<Formula(const Formula& threshold, bool strict)>;

  // `subject` says whose formula it is, for messages.
  Translator(const Symbols& symbols, Reading reading, Source source, std::string subject)
      : symbols_(symbols), reading_(reading), source_(std::move(source)), subject_(std::move(subject)) {}

  Formula translate(Math math) { return translate(math, {}); }
  Formula value_of(const std::string& id);
  Formula initial_amount(const std::string& id);  // or the initial value, if it is no species
  Formula trigger(Math math, TimeCondition time_condition);

  // The amount of `id` that a formula for its value stands for.
  Formula as_amount(const std::string& id, const Formula& value);

  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  using Scope = std::map<std::string, Formula>;

  Formula translate(Math math, const Scope& scope);
  Formula operation(Math math, const std::vector<Formula>& operands);
  Formula function(Math math, const std::vector<Formula>& operands);
  Formula defined_function(const std::string& id, const std::vector<Formula>& arguments);
  Formula comparisons(const std::string& relation, const std::vector<Formula>& operands);
  Formula comparison(const std::string& relation, const Formula& left, const Formula& right);
  const Symbol& symbol(const std::string& id) const;

  const Symbols& symbols_;
  Reading reading_;
  Source source_;
  std::string subject_;
  TimeCondition time_condition_;
  bool trigger_is_equality_ = false;
  int depth_ = 0;
  std::size_t work_ = 0;
};

}  // namespace clockrace::sbml
