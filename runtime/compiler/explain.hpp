#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// What `clockrace check` prints about the net: its sizes, and each transition as it will run.
std::string explain(const Net& net);

}  // namespace clockrace
