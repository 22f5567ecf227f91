#include <clockrace/runtime/compiler/compilation.hpp>

#include <fmt/format.h>

namespace clockrace {

void Scope::fail(std::string_view cause) const {
  throw InputError(source, key.empty() ? fmt::format("{}: {}", subject, cause)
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

Scope scope_of(std::string subject, const Source& source) {
  static const Domain single;
  return {&single, source, std::move(subject)};
}

}  // namespace clockrace
