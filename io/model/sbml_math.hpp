// Translates MathML. Only the SBML importer includes this.
#pragma once

#include <clockrace/io/model/imported.hpp>
#include <clockrace/io/model/sbml_formula.hpp>

#include <sbml/common/libsbml-namespace.h>

#include <functional>
#include <map>

LIBSBML_CPP_NAMESPACE_BEGIN
class ASTNode;
class SpeciesReference;
LIBSBML_CPP_NAMESPACE_END

namespace clockrace::sbml {

using Math = const LIBSBML_CPP_NAMESPACE_QUALIFIER ASTNode*;
using Reference = LIBSBML_CPP_NAMESPACE_QUALIFIER SpeciesReference;

constexpr double avogadro = 6.02214179e23;  // as SBML Level 3 defines it

// What an id stands for in a formula.
struct Symbol {
  std::string name;         // of a parameter, place or observable; a species' holds its amount
  std::string compartment;  // the id of the compartment to divide by, for a species that stands for a concentration
  Math rule = nullptr;      // an assignment rule
  Math rate_rule = nullptr;
  Math initial_assignment = nullptr;
  std::optional<double> initial_value;
  std::string initial_compartment;  // to multiply by, if the initial value is a concentration
  std::string unknown_start;        // the parameter for the user to set, if it varies and the file gives it no start
  bool is_species = false;
  bool is_held = false;      // a species that reactions do not change
  bool is_assigned = false;  // by an event

  // The place or parameter that an event assigns, and what that holds of a species.
  enum class Stores { amount, tokens, concentration };
  std::string store;
  Stores stores = Stores::amount;

  // A species' parts in reactions.
  struct Role {
    std::string reaction;
    const Reference* reference;
    bool is_reactant;
  };
  std::vector<Role> roles;
  std::string conversion_factor;

  bool varies() const { return is_species || is_assigned || rule || rate_rule; }
};

// A local parameter has a value. An argument of a function is translated where it is used, in its caller's scope,
// since delay() and rateOf() need more than its value.
struct Bound;
using Scope = std::map<std::string, Bound>;
struct Bound {
  Formula value;
  Math argument = nullptr;
  const Scope* scope = nullptr;
};

// A reaction's id stands for its kinetic law.
struct KineticMath {
  Math math = nullptr;
  Scope local_parameters;
};

struct Symbols {
  std::unordered_map<std::string, Symbol> values;
  std::unordered_map<std::string, Math> functions;
  std::unordered_map<std::string, KineticMath> reactions;
};

// The number in its attributes.
double written_stoichiometry(const Reference& reference);

class Translator {
 public:
  enum class Reading {
    by_name,   // a rule's variable is its observable
    expanded,  // rules are written out
    initial,   // the value at time 0 or before, in terms of constant parameters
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
  // With the species' conversion factor.
  Formula stoichiometry(const Reference& reference);

  // The amount of `id` that a formula for its value stands for.
  Formula as_amount(const std::string& id, const Formula& value);

  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  Formula translate(Math math, const Scope& scope);
  Formula translate_node(Math math, const Scope& scope);
  Formula operation(Math math, const std::vector<Formula>& operands);
  Formula function(Math math, const std::vector<Formula>& operands);
  Formula defined_function(Math call, const Scope& scope);
  Formula comparisons(const std::string& relation, const std::vector<Formula>& operands);
  Formula comparison(const std::string& relation, const Formula& left, const Formula& right);
  Formula time() const;
  Formula delayed(Math math, const Formula& delay, const Scope& scope);
  Formula earlier_amount(const std::string& id);
  Formula rate_of(Math math, const Scope& scope);
  Formula rate_of(const std::string& id);
  const Symbol& symbol(const std::string& id) const;

  const Symbols& symbols_;
  Reading reading_;
  Source source_;
  std::string subject_;
  TimeCondition time_condition_;
  Formula ago_;  // within delay(), how long before the present the formula is read
  int depth_ = 0;
  std::size_t work_ = 0;
};

}  // namespace clockrace::sbml
