#pragma once

#include <clockrace/runtime/model/description.hpp>

namespace clockrace {

// A parameter's new value, as in --set NAME=VALUE: a number, an expression or a list.
struct Setting {
  Setting(std::string parameter, std::string expression);
  Setting(std::string parameter, double number);

  std::string name, value;

  bool operator==(const Setting&) const = default;
};

// Throws InputError on an unknown name, or a parameter that the model sweeps.
void set_parameter(ModelDescription& model, const Setting& setting);
bool was_set(const ParameterDescription& parameter);

}  // namespace clockrace
