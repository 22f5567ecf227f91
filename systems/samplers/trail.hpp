#pragma once

#include <array>
#include <cstdint>

namespace clockrace {

// The numbers whose references are to be prefetched next, as many as there is room for.
struct Trail {
  std::array<std::uint32_t, 256> ids;
  std::size_t count = 0;

  void add(std::uint32_t id, bool wanted = true) {
    ids[count] = id;
    count += wanted && count + 1 < ids.size();
  }
  const std::uint32_t* begin() const { return ids.data(); }
  const std::uint32_t* end() const { return ids.data() + count; }
};

}  // namespace clockrace
