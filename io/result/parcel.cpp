#include <clockrace/io/result/parcel.hpp>

namespace clockrace {

void Parcel::add(const Slab& slab) {
  const Column& column = slab.column;
  column.chunks.for_each_piece({slab.first, slab.first + slab.values.count}, [&](Range held) {
    const Values values = slab.values.slice(held.first - slab.first, held.size());
    if (held == column.chunks.tile(held.first)) {
      chunks.push_back({&column, held.first, encode_chunk(values, column.chunks.size, column.codec)});
      bytes += chunks.back().bytes.size();
    } else {
      pieces.push_back({&column, held.first, Bytes(values.count * values.width)});
      values.store(pieces.back().bytes.data());
      bytes += pieces.back().bytes.size();
    }
  });
}

}  // namespace clockrace
