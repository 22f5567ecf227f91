#include <clockrace/runtime/compiler/compilation.hpp>

#include <clockrace/systems/messages/naming.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {

const Syntax& Compilation::parsed(const Text& text) {
  auto& [written, syntax] = (*parsed_texts)[&text];
  if (!text || written != text.text) {
    syntax = parse_expression(text);
    written = text.text;
  }
  return syntax;
}

const Term* Scope::local(std::string_view name) const {
  if (!locals) return nullptr;
  const auto found = locals->find(name);
  return found == locals->end() || found->second.empty() ? nullptr : &found->second.back();
}

InputError Scope::error(std::string_view cause) const {
  return InputError(source, key.empty() ? fmt::format("{}: {}", subject, cause)
                                        : fmt::format("{}, in `{}`: {}", subject, key, cause));
}

Scope Scope::with(const Text& text, std::string_view new_key, Uses now_allowed) const {
  Scope scope = *this;
  if (!text.source.file.empty()) scope.source = text.source;
  scope.key = new_key;
  scope.allowed = now_allowed;
  return scope;
}

Scope Scope::over(const Domain& rows) const {
  Scope scope = *this;
  scope.domain = &rows;
  scope.needed = scope.active = {1};
  return scope;
}

std::size_t Scope::choose(const Text& word, std::string_view word_key, const std::vector<std::string>& words) const {
  const auto found = std::find_if(words.begin(), words.end(), [&](auto& x) { return same_but_for_case(x, word.text); });
  if (found == words.end())
    with(word, word_key, 0).fail(fmt::format("unknown {} '{}'{}", word_key, word.text, choices(word.text, words)));
  return static_cast<std::size_t>(found - words.begin());
}

void Scope::require_identifier(std::string_view name) const {
  if (!is_identifier(name))
    fail("a name is made of the letters a to z and A to Z, digits and _, and starts with no digit");
}

Scope scope_of(std::string subject, const Source& source) {
  static const Domain single;
  return {&single, source, std::move(subject)};
}

}  // namespace clockrace
