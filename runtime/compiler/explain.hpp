#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// A formula in the model language, for one row.
std::string formula_text(const Net& net, const Formula& formula, std::uint32_t row);

// What `clockrace check` prints about the net: its sizes, and each transition as it will run.
std::string explain(const Net& net);

}  // namespace clockrace
