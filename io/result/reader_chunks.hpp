#pragma once

#include <clockrace/io/result/column_file.hpp>

#include <list>
#include <memory>

namespace clockrace {

// Gathers scattered values of a column. HDF5 is called on the calling thread alone, and chunks are decompressed on all.
// Throws h5::Error.
class ChunkGatherer {
 public:
  // Number is double or std::int64_t. The column must outlive the gatherer.
  template <class Number>
  void gather(ColumnReader& reader, const Column& column, std::span<const Range> positions, Number* out);

 private:
  struct KeptChunk {
    const Column* column;
    Range tile;
    std::shared_ptr<Bytes> values;
  };

  std::shared_ptr<Bytes> kept(const Column& column, Range tile);

  // Callers go on from where they stopped, so a chunk in which a read ends is kept. The latest used comes first.
  std::list<KeptChunk> kept_;
};

}  // namespace clockrace
