#include <clockrace/runtime/compiler/key_values.hpp>

#include <clockrace/runtime/compiler/binder.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace clockrace {

Scope scope_in(const Compilation& c, std::string table) { return scope_of(std::move(table), {c.description.file}); }

double positive_number(Compilation& c, const Scope& scope, const Text& text, std::string_view key, double absent) {
  if (!text) return absent;
  const double value = bind_key(c, scope, text, key, 0).constant;
  if (!(value > 0 && value < infinity))
    scope.with(text, key, 0).fail(fmt::format("it must be positive and finite, but is {}", value));
  return value;
}

double whole_number(Compilation& c, const Scope& scope, const Text& text, std::string_view key, double absent,
                    double most) {
  const double value = positive_number(c, scope, text, key, absent);
  if (text && (value != std::floor(value) || value > most))
    scope.with(text, key, 0).fail(fmt::format("it must be a whole number up to {:.0f}, but is {}", most, value));
  return value;
}

std::vector<double> numbers_in(Compilation& c, const Scope& scope, const Text& text) {
  const List list = bind_list(c, scope, c.parsed(text));
  if (list.shape.size() > 1 || list.entries.empty()) scope.fail("it must be a list of numbers");
  std::vector<double> values;
  for (const Term& entry : list.entries) values.push_back(entry.constant);
  if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) scope.fail("its numbers must be finite");
  return values;
}

}  // namespace clockrace
