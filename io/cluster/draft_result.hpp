#pragma once

#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/result/result_writer.hpp>

namespace clockrace {

// A file of a study on its way to becoming a part or the output. Members throw RunError, naming the file.
class DraftResult {
 public:
  DraftResult(const std::filesystem::path& path, const StudyRecord& record, const ResultColumns& columns,
              const Identity& identity)
      : file_(path) {
    writing([&] { writer_.emplace(path, record, columns, identity); });
  }

  DraftFile& file() { return file_; }
  const Manifest& manifest() const { return writer_->manifest(); }
  const Tally& tally() const { return writer_->manifest().tally; }

  // Calls write(ResultWriter&).
  template <class Write>
  void write(Write write) {
    writing([&] { write(*writer_); });
    write_behind();
  }

  void write_behind() { file_.write_behind(writer_->bytes_written()); }

 private:
  template <class Write>
  void writing(Write write) {
    const h5::Lock lock;
    try {
      write();
    } catch (const h5::Error& error) {
      throw RunError("cannot write " + file_.path().string() + ": " + error.what());
    }
  }

  DraftFile file_;
  std::optional<ResultWriter> writer_;
};

}  // namespace clockrace
