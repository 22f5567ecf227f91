// Reads a part or a shard, for resuming or joining.
#pragma once

#include <clockrace/io/result/column_file.hpp>
#include <clockrace/io/result/study_record.hpp>

namespace clockrace {

// What such a file has beside the result's own arrays.
constexpr const char *manifest_name = "unjoined-work/ledger", *record_name = "unjoined-work/record";
Column moments_column(const Manifest& manifest);

// Calls visit(column, values) for what a span holds of each chunk.
void for_each_chunk(const ResultLayout& layout, const ResultColumns& columns, const Span& span,
                    const std::function<void(const Column&, Range)>& visit);

// A part or shard, and what it holds.
struct Holding {
  std::filesystem::path path;
  Manifest manifest;
  std::shared_ptr<const LooseChunks> loose;  // of a checkpoint
};

class DamagedFile : public RunError {
 public:
  using RunError::RunError;
};

// Every member throws DamagedFile.
class WorkFile {
 public:
  explicit WorkFile(std::filesystem::path path);
  explicit WorkFile(const Holding& holding);

  Identity identity();
  Holding holding();
  StudyRecord record();  // of shard 0

  // These need the holding to have been given or read.
  const Bytes& chunk(const Column& column, std::uint64_t first);
  Values piece(const Column& column, Range values);
  std::vector<Moments> moments(const Span& span, const Manifest& manifest);

  // Reads all that a join would. It may throw Interrupted.
  void verify(const ResultLayout& layout, const ResultColumns& columns, const Manifest& manifest);

 private:
  template <class Read>
  decltype(auto) reading(Read read);

  std::filesystem::path path_;
  std::optional<ColumnReader> reader_;
};

}  // namespace clockrace
