#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/runtime/model/description.hpp>

namespace clockrace {

// Checks a description and lowers it to columns. Throws InputError.
Net lower(const ModelDescription& description);

}  // namespace clockrace
