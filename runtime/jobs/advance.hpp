// The job of taking saved replicates to a later time.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>

namespace clockrace {

struct Advance {
  std::span<const ReplicateState> from;
  std::span<ReplicateState> to;
  double time = 0;
  std::uint64_t seed = 0;  // it must differ from that of any earlier advance of these replicates
};

// Advances those from `first` up to `last`. Returns the failure of the lowest-numbered one that fails.
std::optional<Failure> advance_replicates(const Net& net, Driver& driver, const Advance& advance, std::size_t first,
                                          std::size_t last);

}  // namespace clockrace
