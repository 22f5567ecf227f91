// One file of a study. Parts, shards and the result all have the result's full shape and chunks, so a chunk is copied
// from one to another as it is. Members throw h5::Error.
#pragma once

#include <clockrace/io/result/column_file.hpp>
#include <clockrace/io/result/study_record.hpp>

namespace clockrace {

// A block, ready to be written.
struct PackedBlock {
  PackedBlock(const ResultColumns& columns, FinishedBlock& block);

  Parcel parcel;
  std::vector<Moments> nodes;
  Span span;
  Tally tally;
};

// A part or a shard. Every member throws DamagedFile.
class WorkFile {
 public:
  explicit WorkFile(std::filesystem::path path);

  Identity identity();
  Ledger ledger();
  StudyRecord record();  // of shard 0

  const Bytes& chunk(const Column& column, std::uint64_t first);
  Values piece(const Column& column, Range values);
  Moments moments(const StoredNode& node, const Ledger& ledger);

  // Reads all that a join would.
  void verify(const ResultLayout& layout, const ResultColumns& columns, const Ledger& ledger);

 private:
  template <class Read>
  decltype(auto) reading(Read read);

  std::filesystem::path path_;
  std::optional<ColumnReader> reader_;
};

class DamagedFile : public RunError {
 public:
  using RunError::RunError;
};

class ResultWriter {
 public:
  // The record and columns must outlive it.
  ResultWriter(const std::filesystem::path& path, const StudyRecord& record, const ResultColumns& columns,
               const Identity& identity);

  const Ledger& ledger() const { return ledger_; }
  std::uint64_t bytes_written() const { return writer_.bytes_written(); }

  void store(PackedBlock& block);

  // Copies one span of another file's ledger. Spans must come in order. `between` is called after each chunk.
  void copy(WorkFile& file, const Ledger& from, const Span& span, const std::function<void()>& between);
  void count(const Tally& tally) { ledger_.tally.add(tally); }

  // Closes it as a part, which only a join can read.
  void close_part();

  // Closes it as a result or a shard. It must hold all of `paths`.
  void finish(Range paths);

 private:
  void add_node(Moments node);
  void write_ledger();

  const StudyRecord& record_;
  const ResultColumns& columns_;
  Identity identity_;
  ColumnWriter writer_;
  SummaryForest forest_;
  Ledger ledger_;
  std::uint64_t events_copied_ = 0;
};

}  // namespace clockrace
