// Values on their way to a file: compressed where they fill a chunk, and plain where they must wait for the rest of it.
#pragma once

#include <clockrace/io/result/columns.hpp>

namespace clockrace {

struct Parcel {
  struct Item {
    const Column* column;
    std::uint64_t first;
    Range bytes;
  };

  // The work is done on the calling thread, and does not touch HDF5.
  void add(const Slab& slab);

  // Its memory stays.
  void clear();

  std::span<const std::uint8_t> bytes_of(const Item& item) const {
    return {bytes.data() + item.bytes.first, item.bytes.size()};
  }

  std::vector<Item> chunks, pieces;
  Bytes bytes;
};

}  // namespace clockrace
