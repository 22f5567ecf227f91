// Columns in an HDF5 file, written and read a whole compressed chunk at a time. Members throw h5::Error.
#pragma once

#include <clockrace/io/result/hdf5.hpp>
#include <clockrace/io/result/loose_chunks.hpp>
#include <clockrace/io/result/parcel.hpp>

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

namespace clockrace {

hid_t hdf5_type(Type type);

// Values that are never written read as -1 or NaN, never as 0.
class ColumnWriter {
 public:
  explicit ColumnWriter(const std::filesystem::path& path) : file_(h5::create_file(path)) {}

  hid_t file() const { return file_; }
  hid_t dataset(const Column& column) const { return datasets_.at(&column); }
  std::uint64_t bytes_written() const { return bytes_written_; }

  // The column must outlive the writer, unless the writer adopts it.
  void create(const Column& column);
  const Column& adopt(Column column);

  // Each value is put once, in any order.
  void put(const Parcel& parcel);
  void put(const Slab& slab);
  void put_chunk(const Column& column, std::uint64_t first, std::span<const std::uint8_t> chunk);

  // While it is not null, the place of each chunk that is written is appended to it.
  void note_places(std::vector<ChunkPlace>* places) { places_ = places; }

  // Writes the chunks that are only partly filled to a new file.
  void copy_open_chunks(ColumnWriter& other) const;

  // Lengthens the columns of events.
  void grow_events(std::uint64_t count);

  // Writes the chunks that are only partly filled, and closes the file.
  void close();

 private:
  struct OpenChunk {
    Bytes values;
    std::uint64_t missing;
  };

  void put_piece(const Column& column, std::uint64_t first, std::span<const std::uint8_t> piece);
  void put_open_chunk(const Column& column, std::uint64_t first, const OpenChunk& chunk);

  h5::Handle file_;
  const Column* last_created_ = nullptr;
  h5::Handle group_, space_, properties_;  // its own, which the next can most often share
  std::unordered_map<const Column*, h5::Handle> datasets_;
  std::vector<hid_t> event_datasets_;
  std::deque<Column> adopted_;
  std::map<std::pair<const Column*, std::uint64_t>, OpenChunk> open_chunks_;
  Parcel parcel_;
  std::vector<ChunkPlace>* places_ = nullptr;
  std::uint64_t events_ = 0, bytes_written_ = 0;
};

// A chunk that is missing or fails its checksum is an error.
class ColumnReader {
 public:
  explicit ColumnReader(const std::filesystem::path& path) : file_(h5::open_file(path)) {}

  hid_t file() const { return file_; }

  // These chunks then count as the file's own.
  void include(std::shared_ptr<const LooseChunks> loose) { loose_ = std::move(loose); }

  // The chunk that starts at value `first`, still compressed. It lasts until the next call, as do the values below.
  const Bytes& chunk(const Column& column, std::uint64_t first);

  // Values that lie in one chunk.
  Values piece(const Column& column, Range values);

  void read(const Column& column, Range values, void* out);

 private:
  void decode(const Column& column, Range values, std::uint8_t* out);

  h5::Handle file_;
  std::unordered_map<std::string, h5::Handle> datasets_;
  std::shared_ptr<const LooseChunks> loose_;
  Bytes chunk_, values_;
};

}  // namespace clockrace
