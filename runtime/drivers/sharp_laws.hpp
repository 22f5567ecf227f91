// Finds the laws under which clocks may well fire at times that round to the same double.
//
// A law is sharp if it puts over 1/8,192 of its draws within a few doubles of each other at the horizon, as does
// gamma(shape=0.03) near 0, or has an atom that is too brief to be a decimal there. The fast stores of clocks keep
// rounded times alone, and leave such laws to the one that keeps fine times.
#pragma once

#include <clockrace/components/replicate_state.hpp>

#include <functional>
#include <span>

namespace clockrace {

// The first of the wanted families whose law is sharp, or null. A rate counts as an exponential law. A law that changes
// during a replicate is left out, since its clocks are never in a fast store.
// It goes by the parameters of these replicates, or without any by those that the model may start with.
const Family* find_sharp_law(const Net& net, const std::function<bool(const Family&)>& wanted,
                             std::span<const ReplicateState> replicates = {});

inline const Family* find_sharp_delay(const Net& net, std::span<const ReplicateState> replicates = {}) {
  return find_sharp_law(
      net, [](const Family& family) { return family.timing == Timing::delay; }, replicates);
}

}  // namespace clockrace
