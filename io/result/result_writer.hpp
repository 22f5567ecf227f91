// One file of a study. Parts, shards and the result all have the result's full shape and chunks, so a chunk is copied
// from one to another as it is. Members throw h5::Error.
#pragma once

#include <clockrace/io/result/work_file.hpp>

namespace clockrace {

// A block, ready to be written.
struct PackedBlock {
  void pack(const ResultColumns& columns, FinishedBlock& block);
  std::size_t bytes() const;

  Parcel parcel;
  std::vector<Moments> nodes;
  Span span;
  Tally tally;
  Histograms histograms;
};

class ResultWriter {
 public:
  // The record and columns must outlive it.
  ResultWriter(const std::filesystem::path& path, const StudyRecord& record, const ResultColumns& columns,
               const Identity& identity);

  const Manifest& manifest() const { return manifest_; }
  std::uint64_t bytes_written() const { return writer_.bytes_written(); }

  // Appends where the chunks went that it finished.
  void store(PackedBlock& block, std::vector<ChunkPlace>& places);

  // Writes a part that holds all that is stored so far, but for the finished chunks, of which there are so many.
  void write_checkpoint(const std::filesystem::path& path, std::uint64_t loose_chunks) const;

  // Copies one span of another file's manifest. Spans with events must come first and in order. `between` is called
  // after each chunk.
  void copy(WorkFile& file, const Manifest& from, const Span& span, const std::function<void()>& between);
  // Adds what is kept of a block or file as a whole, and not by span.
  void count(const Tally& tally, const Histograms& histograms);

  // Closes it as a part, which only a join can read.
  void close_part();

  // Closes it as a result or a shard. It must hold all of `paths`.
  void finish(Range paths);

 private:
  void add_node(Moments node);
  void write_manifest(ColumnWriter& writer, std::uint64_t loose_chunks = 0) const;

  const StudyRecord& record_;
  const ResultColumns& columns_;
  Identity identity_;
  ColumnWriter writer_;
  SummaryForest forest_;
  Manifest manifest_;
  std::uint64_t events_copied_ = 0;
};

}  // namespace clockrace
