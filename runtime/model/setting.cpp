#include <clockrace/runtime/model/setting.hpp>

#include <clockrace/runtime/model/numerals.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

bool is_swept(const SweepDescription& sweep, const std::string& name) {
  const auto named = [&](const Assignment& entry) { return entry.name.text == name; };
  return std::ranges::any_of(sweep.grid, named) || std::ranges::any_of(sweep.ranges, named) ||
         (sweep.table && std::ranges::count(sweep.table->header(), name) > 0);
}

Source source_of_setting(const std::string& name) { return {"--set " + name}; }

}  // namespace

Setting::Setting(std::string parameter, std::string expression)
    : name(std::move(parameter)), value(std::move(expression)) {}
Setting::Setting(std::string parameter, double number) : Setting(std::move(parameter), expression_of(number)) {}

void set_parameter(ModelDescription& model, const Setting& setting) {
  const std::string& name = setting.name;
  const Source source = source_of_setting(name);
  const auto named = [&](const auto& entry) { return entry.name.text == name; };
  const auto parameter = std::ranges::find_if(model.parameters, named);
  if (parameter == model.parameters.end()) {
    if (std::ranges::any_of(model.places, named))
      throw InputError(source,
                       fmt::format("'{}' is a place; give it a parameter as its initial marking, and set that", name));
    std::vector<std::string> known;
    for (const ParameterDescription& other : model.parameters) known.push_back(other.name.text);
    throw InputError(source, fmt::format("the model has no parameter '{}'{}", name, suggestion(name, known)));
  }
  if (is_swept(model.sweep, name)) throw InputError(source, fmt::format("'{}' is swept, so it cannot be set", name));
  if (setting.value.find_first_not_of(" \t\r\n") == std::string::npos) throw InputError(source, "the value is missing");
  parameter->value = {setting.value, source};
  parameter->draw = {};
  parameter->table = nullptr;
}

bool was_set(const ParameterDescription& parameter) {
  return parameter.value.source.file == source_of_setting(parameter.name.text).file;
}

}  // namespace clockrace
