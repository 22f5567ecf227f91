// Values on their way to a file: compressed where they fill a chunk, and plain where they must wait for the rest of it.
#pragma once

#include <clockrace/io/result/columns.hpp>

namespace clockrace {

struct Parcel {
  struct Item {
    const Column* column;
    std::uint64_t first;
    Bytes bytes;
  };

  // The work is done on the calling thread, and does not touch HDF5.
  void add(const Slab& slab);

  std::vector<Item> chunks, pieces;
  std::size_t bytes = 0;
};

}  // namespace clockrace
