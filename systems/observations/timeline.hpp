// The times at which a path is looked at: the samples, the rows of the data, and the ends of batches.
//
// A filter and a recorder give a driver the same targets from it, so that a path that leaps is the same for both.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

struct Visit {
  double time = 0;
  std::uint32_t sample = none, batch = none;  // that is taken here, and that ends here
  std::uint32_t pause = none;       // if a row enters the likelihood here: how many visits with one came before
  std::vector<std::uint32_t> rows;  // beside Net::data: the row at this time, or none; empty if all are none
};

struct Timeline {
  explicit Timeline(const Net& net);

  std::vector<Visit> visits;        // in order, up to the horizon
  std::vector<std::size_t> pauses;  // their positions among those
};

}  // namespace clockrace
