// One array of a result: its name, type, axes and chunks.
#pragma once

#include <clockrace/runtime/study/tiling.hpp>

#include <array>
#include <string>
#include <vector>

namespace clockrace {

namespace detail {

// For each byte of a column's values, what compressing it thoroughly last achieved. Threads may share it. It decides
// how large chunks are, and never what they hold.
struct CodecMemory {
  enum class Effort { quick, judged, thorough };

  std::array<std::uint32_t, 8> thorough_size{}, quick_uses{};
  Effort effort = Effort::judged;
};

// What an array's leading axes count.
enum class Rows { paths, scenarios, events, other };

}  // namespace detail

enum class Type { int8, uint8, int32, int64, float64 };

std::size_t width_of(Type type);

struct Column {
  // The length of the event axis, until the run is over.
  static constexpr std::uint64_t unlimited = std::uint64_t{1} << 62;

  // Chunks have at most `chunk_values` values, and at most 1 MiB.
  Column(std::string name, Type type, std::vector<std::string> dimensions, std::vector<std::uint64_t> shape,
         std::uint64_t chunk_values = unlimited, detail::Rows rows = detail::Rows::other);

  std::string name;  // its path in the file, as are those of its dimensions
  Type type;
  std::vector<std::string> dimensions;
  std::vector<std::uint64_t> shape;
  detail::Rows rows;
  std::uint64_t size = 1;  // in values
  std::uint64_t row_values = 1;
  detail::Tiling chunks;
  std::uint64_t number = unlimited;  // its position among the ResultColumns, if it is one
  mutable detail::CodecMemory codec;
};

}  // namespace clockrace
