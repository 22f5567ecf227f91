// A net in which delays have become stages, through which tokens pass at rates.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// Its blocks and families are those of the model, and then more. A place keeps its total beside its stages.
struct StagedNet {
  struct Place {
    std::uint32_t block = 0;
    std::uint32_t first_stage = 0, stages = 0;  // consecutive blocks; tokens arrive in the first
  };

  Net net;
  std::vector<Place> places;
  std::vector<std::uint32_t> origins;  // for each family, the model's of which it is a part
};

}  // namespace clockrace
