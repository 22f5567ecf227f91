#include <clockrace/io/result/parcel.hpp>

namespace clockrace {

void Parcel::add(const Slab& slab) {
  const Column& column = slab.column;
  for (Range left{slab.first, slab.first + slab.values.count}; !left.empty();) {
    const Range chunk = column.chunks.tile(left.first), held = overlap(chunk, left);
    const Values values = slab.values.slice(held.first - slab.first, held.size());
    if (held == chunk) {
      chunks.push_back({&column, held.first, encode_chunk(values, column.chunks.size, column.codec)});
      bytes += chunks.back().bytes.size();
    } else {
      pieces.push_back({&column, held.first, Bytes(values.count * values.width)});
      values.store(pieces.back().bytes.data());
      bytes += pieces.back().bytes.size();
    }
    left.first = held.end;
  }
}

}  // namespace clockrace
