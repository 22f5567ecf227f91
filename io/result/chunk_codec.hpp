// HDF5's shuffle, deflate and Fletcher32 filters, in that order, done outside HDF5 so that any thread can do them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace clockrace {

using Bytes = std::vector<std::uint8_t>;

// Consecutive values of `width` bytes each.
struct Values {
  const void* data = nullptr;
  std::size_t count = 0, width = 8;
  bool to_counts = false;  // they are doubles, to be stored as int64

  Values slice(std::size_t first, std::size_t size) const {
    return {static_cast<const std::uint8_t*>(data) + first * width, size, width, to_counts};
  }

  // Copies them as they are stored.
  void store(std::uint8_t* out) const;
};

// A chunk of `size` values: those given, then zeros.
Bytes encode_chunk(const Values& values, std::size_t size);

bool checksum_holds(std::span<const std::uint8_t> chunk);

// Fills `out`, which has room for exactly the chunk's values. Returns false if the chunk is damaged.
bool decode_chunk(std::span<const std::uint8_t> chunk, std::size_t width, std::span<std::uint8_t> out);

}  // namespace clockrace
