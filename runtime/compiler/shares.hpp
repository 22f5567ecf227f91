#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// Marks the recorded variables whose expressions can only give 0 or 1.
void mark_shares(Net& net);

}  // namespace clockrace
