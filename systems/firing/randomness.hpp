// Whether a net's paths depend on chance.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// Whether two replicates with the same start may differ. It goes by the net's structure, and errs towards yes.
bool may_be_random(const Net& net);

}  // namespace clockrace
