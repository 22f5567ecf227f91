// What the SBML and BioNetGen importers share.
#pragma once

#include <clockrace/runtime/model/description.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace clockrace {

// Past these, a formula is refused: function definitions can otherwise double its length at each level.
constexpr std::size_t longest_formula = 1 << 20;
constexpr int deepest_formula = 200;

// One namespace of the model language, filled with another format's names.
class ImportedNames {
 public:
  // Reserve all of the author's names before the first use of any, so that only those that must change do.
  void reserve(const std::string& name) { taken_.insert(name); }

  // The author's name, with "_" added if the language keeps it for itself.
  const std::string& of(const std::string& name);

  // A name that nothing else has: the wish, with as many "_" as that takes.
  std::string fresh(std::string wish);

  // The same for a `let`. One wish always gets one name, since no two transitions share their `let`s.
  const std::string& of_local(const std::string& wish);

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, std::string> given_, locals_;
};

// A call of a common mathematical function ("ln", "log10", "tanh", ...) in the model language, if it can be written.
std::optional<std::string> function_call(std::string_view name, std::span<const std::string> arguments);

// The conversion between a model's amounts and tokens. Without a `tokens_per_unit` they are the same.
class TokenScale {
 public:
  // Adds the parameter that holds the scale, if there is one. The model must outlive this.
  TokenScale(const Text& tokens_per_unit, ImportedNames& names, ModelDescription& model);

  explicit operator bool() const { return !parameter_.empty(); }
  PlaceDescription place(const Text& name, const Text& indices, const std::string& initial_amount) const;
  // To the nearest token, where counts are whole. An amount of less than half a token is left as it is, to be refused.
  std::string tokens(const std::string& amount) const;
  std::string amount(const std::string& tokens) const;

  // For a rate constant of the given order in amounts. A whole kinetic law is of order 0.
  std::string rate(const std::string& rate_in_amounts, std::size_t order) const;

 private:
  std::string parameter_;
  ImportedAmounts& amounts_;
};

}  // namespace clockrace
