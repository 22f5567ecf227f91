// The histograms of tallies. A bin holds the values that round to one number of seven significant bits, so each is
// within 1/128 of its bin's value, whatever its sign and size. Counts are whole, and so add up exactly in any order.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace clockrace {

// A cell is one element of one tally, numbered through ResultLayout::tallies. Keys ascend by cell, and then by value.
struct Bin {
  std::uint64_t key = 0, count = 0;
};

// By scenario: the bins that are not empty, in order of key.
using Histograms = std::map<std::uint64_t, std::vector<Bin>>;

}  // namespace clockrace
