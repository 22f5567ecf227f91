// The vector kernels of the chunk codec.
#pragma once

#include <cstddef>
#include <cstdint>

namespace clockrace {

// The count that a double holds. A failed path's NaN is stored as -1.
inline std::int64_t stored_count(double value) { return value == value ? static_cast<std::int64_t>(value) : -1; }

void store_counts(const double* values, std::size_t count, std::int64_t* out);

// HDF5's shuffle for values of 1, 4 or 8 bytes, which with `to_counts` first go through stored_count: byte k of value i
// goes to planes[k * count + i]. Returns a mask of the planes that it wrote. The others would be all zero.
unsigned shuffle_values(const void* values, std::size_t count, std::size_t width, bool to_counts, std::uint8_t* planes);

// The reverse, for `count` values of `width` bytes whose planes are `stride` apart.
void unshuffle_planes(const std::uint8_t* planes, std::size_t stride, std::size_t count, std::size_t width,
                      std::uint8_t* values);

// HDF5's Fletcher32 checksum, of bytes that are not all zero.
std::uint32_t fletcher32(const std::uint8_t* bytes, std::size_t count);

}  // namespace clockrace
