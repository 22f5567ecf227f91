// Under `tau` without `dt`, each single firing costs a step of the whole net. Where many are to be expected, the exact
// method is the cheaper one as well.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// As far as the starts of the first and last scenarios can tell. `on_lanes` is where the exact method would run.
bool is_exact_as_cheap(const Net& net, bool on_lanes);

}  // namespace clockrace
