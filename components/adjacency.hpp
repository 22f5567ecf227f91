#pragma once

#include <clockrace/components/interruption.hpp>
#include <clockrace/components/large_column.hpp>

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace clockrace {

// A list of numbers for each key, packed into one column.
struct Adjacency {
  LargeColumn<std::uint32_t> offsets, entries;

  std::span<const std::uint32_t> operator[](std::size_t key) const {
    return {entries.data() + offsets[key], entries.data() + offsets[key + 1]};
  }

  // `list(add)` must call add(key, entry) for every pair. It runs twice: to count, and to fill.
  template <class List>
  static Adjacency of(std::size_t keys, const List& list) {
    Adjacency result{LargeColumn<std::uint32_t>(keys + 2), {}};
    list([&](std::size_t key, std::uint32_t entry) {
      poll_interrupt(entry);
      ++result.offsets[key + 2];
    });
    std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
    result.entries.resize(result.offsets.back());
    list([&](std::size_t key, std::uint32_t entry) {
      poll_interrupt(entry);
      result.entries[result.offsets[key + 1]++] = entry;
    });
    result.offsets.pop_back();
    return result;
  }
};

}  // namespace clockrace
