// HDF5's shuffle, deflate and Fletcher32 filters, in that order, done outside HDF5 so that any thread can do them.
#pragma once

#include <clockrace/io/result/column.hpp>
#include <clockrace/runtime/study/runs.hpp>

namespace clockrace {

using Bytes = std::vector<std::uint8_t>;

// Consecutive values of `width` bytes each.
struct Values {
  const void* data = nullptr;
  std::size_t count = 0, width = 8;
  bool to_counts = false;  // they are doubles, to be stored as int64
  Runs runs;               // if there are any, `data` has each run's row just once, and the width is 4 or 8

  bool in_runs() const { return !runs.ends.empty() && count > 0; }
  std::size_t row_values() const { return count / runs.rows.size(); }

  // Of values in runs, whole rows alone.
  Values slice(std::size_t first, std::size_t size) const;

  // Copies them as they are stored. `out` is aligned for them.
  void store(std::uint8_t* out) const;
};

// A chunk of `size` values: those given, then zeros. It lasts until the thread encodes another.
std::span<const std::uint8_t> encode_chunk(const Values& values, std::size_t size, detail::CodecMemory& memory);

bool checksum_holds(std::span<const std::uint8_t> chunk);

// Fills `out` with the wanted values of a chunk of `size`. Returns false if it is no zlib stream of that many.
bool decode_chunk(std::span<const std::uint8_t> chunk, std::size_t size, std::size_t width, Range wanted,
                  std::uint8_t* out);

}  // namespace clockrace
