#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/runtime/model/description.hpp>

namespace clockrace {

enum class Task { simulate, likelihood };

struct Lowered {
  Net net;
  std::vector<std::string> warnings;
};

// Checks a description and lowers it to columns. Throws InputError.
Lowered lower(const ModelDescription& description, Task task = Task::simulate);

}  // namespace clockrace
