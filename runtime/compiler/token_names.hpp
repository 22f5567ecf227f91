// What an expression can read of single tokens, and how attributes stand for members of sets.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// The tokens that a scope is about: those of a firing, or the one that is being made or put in order.
class TokenNames {
 public:
  virtual ~TokenNames() = default;

  // job.size or I.id. The result is a load from a view.
  virtual Term member(const Scope& scope, const Syntax& member) = 0;
  // A name or call that is about a token without saying which, if this is one.
  virtual std::optional<Term> word(const Scope& scope, const Syntax& syntax) = 0;
  // `do` reads how long the token of this input has waited, although the reaction leaves it.
  virtual void involve(std::uint32_t /*arc*/) {}
};

Term bind_attribute(Compilation& c, const Scope& scope, const Syntax& member);

// An attribute in a view of its kind.
Term load_attribute(Compilation& c, const Scope& scope, std::uint32_t view, const std::string& attribute);
// Its place in a view. Fails if the kind has no such attribute.
std::uint32_t attribute_position(const Scope& scope, const TokenKind& kind, const std::string& attribute);

// What is given to an attribute, or compared with one. A label stands for its place in its set, from 1.
Term bind_attribute_value(Compilation& c, const Scope& scope, const Syntax& syntax);

// name[...], if a subscript reads an attribute. systems/firing/subscripts.hpp says what it is outside the set.
std::optional<Term> bind_by_attribute(Compilation& c, const Scope& scope, const Syntax& name, const Symbol& symbol);

}  // namespace clockrace
