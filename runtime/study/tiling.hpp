#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace clockrace {

// The numbers first, ..., end - 1: paths, scenarios or the values of an array.
struct Range {
  std::uint64_t first = 0, end = 0;

  std::uint64_t size() const { return end - first; }
  bool empty() const { return end <= first; }
  bool operator==(const Range&) const = default;
};

inline Range overlap(Range a, Range b) { return {std::max(a.first, b.first), std::min(a.end, b.end)}; }

inline std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) { return a / b + (a % b != 0); }

namespace detail {

// Cuts a row-major array into tiles of shape (1, ..., 1, extent, all, ..., all), each of which is a run of consecutive
// values. The tiles start afresh every `period` values, so the last one of a period may be short.
struct Tiling {
  std::uint64_t period = 1, size = 1;
  std::size_t axis = 0;  // the one that is cut
  std::uint64_t extent = 1;

  // The tile that holds a value.
  Range tile(std::uint64_t value) const {
    const std::uint64_t start = value - value % period, first = value - (value - start) % size;
    return {first, std::min(first + size, start + period)};
  }

  // Calls visit(piece) for what each tile holds of `values`.
  template <class Visit>
  void for_each_piece(Range values, Visit visit) const {
    for (Range piece; !values.empty(); values.first = piece.end) visit(piece = overlap(values, tile(values.first)));
  }
};

// Tiles of at most `limit` values.
inline Tiling tile_array(std::span<const std::uint64_t> shape, std::uint64_t limit) {
  const auto length = [&](std::size_t axis) { return std::max<std::uint64_t>(shape[axis], 1); };
  std::size_t axis = shape.size() - 1;
  std::uint64_t inner = 1;
  while (axis > 0 && length(axis) <= limit / inner) inner *= length(axis--);
  std::uint64_t extent = std::min(limit / inner, length(axis));
  // A short tile is padded, so one that comes round again and again is evened out with the others.
  if (std::any_of(shape.begin(), shape.begin() + axis, [](std::uint64_t outer) { return outer > 1; }))
    extent = divide_up(length(axis), divide_up(length(axis), extent));
  return {length(axis) * inner, extent * inner, axis, extent};
}

}  // namespace detail
}  // namespace clockrace
