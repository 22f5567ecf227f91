// A checkpoint NAME.h5 does not copy the chunks that are finished. They stay in NAME.chunks, the HDF5 file that goes on
// growing into the result, and NAME.places says where. A kill may leave that file's own index in any state, but HDF5
// never moves or changes a chunk that is written once.
#pragma once

#include <clockrace/io/result/columns.hpp>

#include <filesystem>

namespace clockrace {

// NAME.places is a series of these.
struct ChunkPlace {
  std::uint64_t column = 0, first = 0;  // Column::number, and the chunk's first value
  std::uint64_t address = 0, size = 0;
};

std::filesystem::path chunks_path(std::filesystem::path part);
std::filesystem::path places_path(std::filesystem::path part);

// Cuts NAME.chunks off after the last chunk that has a place, which frees what an unfinished join has added. Nothing
// may be writing to it.
void trim_chunks(const std::filesystem::path& part);

// Members throw RunError.
class LooseChunks {
 public:
  // The first `count` of a checkpoint's.
  LooseChunks(const std::filesystem::path& part, std::uint64_t count);

  // Returns false if it is not one of them.
  bool read(const Column& column, std::uint64_t first, Bytes& chunk) const;

 private:
  std::filesystem::path chunks_;
  std::vector<ChunkPlace> places_;  // by column and first value
};

}  // namespace clockrace
