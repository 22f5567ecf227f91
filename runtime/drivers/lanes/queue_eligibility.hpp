// Which nets the lanes can run with queues.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// For each block, whether its tokens are told apart.
std::vector<bool> queued_blocks(const Net& net);

// Whether queues would be of any use to it.
bool wants_queues(const Net& net);
// Why it cannot have them; "" if it can.
std::string obstacle_to_queues(const Net& net);

}  // namespace clockrace
