// Computes what a sample of a replicate reads.
#pragma once

#include <clockrace/components/net.hpp>

#include <span>

namespace clockrace {

// Computes these derived values, but for integrals. Each change(x) is measured from its last value, and keeps this one.
void compute_observables(const Net& net, std::span<const std::uint32_t> ids, State state);

// Makes this state what each change(x) among them is next measured from. The changes themselves stay as they are.
void set_change_origins(const Net& net, std::span<const std::uint32_t> ids, State state);

}  // namespace clockrace
