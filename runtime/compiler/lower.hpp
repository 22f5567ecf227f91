#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/runtime/model/description.hpp>

namespace clockrace {

enum class Task { simulate, likelihood };

// Checks a description and lowers it to columns. Throws InputError.
Net lower(const ModelDescription& description, Task task = Task::simulate);

}  // namespace clockrace
