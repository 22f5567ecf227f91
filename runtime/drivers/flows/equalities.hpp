// Rewrites a net's equalities so that they hold at their crossings.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// The difference of an equality's sides.
struct Gap {
  Formula formula;
  std::uint32_t rows;
  std::uint32_t overshoots, last_gaps;  // the first of their slots
  bool halts;  // the equality switches off a timed transition that moves the gap, as X != 30 does a birth
};

// It adds the gaps' slots to the net.
std::vector<Gap> widen_equalities(Net& net);

}  // namespace clockrace
