#include <clockrace/io/result/parcel.hpp>

namespace clockrace {

void Parcel::add(const Slab& slab) {
  const Column& column = slab.column;
  column.chunks.for_each_piece({slab.first, slab.first + slab.values.count}, [&](Range held) {
    const Values values = slab.values.slice(held.first - slab.first, held.size());
    if (held == column.chunks.tile(held.first)) {
      const std::span chunk = encode_chunk(values, column.chunks.size, column.codec);
      chunks.push_back({&column, held.first, {bytes.size(), bytes.size() + chunk.size()}});
      bytes.insert(bytes.end(), chunk.begin(), chunk.end());
    } else {
      const std::size_t aligned = divide_up(bytes.size(), values.width) * values.width;
      bytes.resize(aligned + values.count * values.width);
      pieces.push_back({&column, held.first, {aligned, bytes.size()}});
      values.store(bytes.data() + aligned);
    }
  });
}

void Parcel::clear() {
  chunks.clear();
  pieces.clear();
  bytes.clear();
}

}  // namespace clockrace
