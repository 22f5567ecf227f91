// What the shape of a net says of its places, whatever the rates. Each list is beside Net::blocks.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

struct PlaceKinds {
  explicit PlaceKinds(const Net& net);

  std::vector<bool> assigned;  // by a `do`
  std::vector<bool> dwindles;  // each slot starts with at most one token, and never gains any
  // Each slot starts with at most one token, and gains only what other such places lose: the states of individuals.
  std::vector<bool> personal;
};

// The edges of a network are many rows in which one input acts on another. This is the one that acts, or null.
const Arc* actor_of(const Net& net, const Family& family);

}  // namespace clockrace
