#include <clockrace/io/cluster/part_writer.hpp>

#include <fmt/format.h>

namespace clockrace {

PartWriter::PartWriter(const WorkFolder& folder, std::string name, const StudyRecord& record,
                       const ResultColumns& columns, const Identity& identity, double checkpoint_seconds)
    : folder_(folder),
      name_(std::move(name)),
      record_(record),
      columns_(columns),
      identity_(identity),
      interval_(checkpoint_seconds) {}

std::string PartWriter::part_name() const { return fmt::format("{}-{:05}", name_, closed_); }

void PartWriter::store(PackedBlock& block) {
  if (!open_) open_ = std::make_unique<DraftResult>(folder_.draft_path(part_name()), record_, columns_, identity_);
  open_->write([&](ResultWriter& writer) { writer.store(block); });
  stored_ += block.tally.paths;
}

void PartWriter::close_part() {
  if (!open_) return;
  last_checkpoint_ = std::chrono::steady_clock::now();
  open_->write([](ResultWriter& writer) { writer.close_part(); });
  if (commit_.valid()) commit_.get();
  closing_ = std::move(open_);
  commit_ = std::async(std::launch::async,
                       [file = &closing_->file(), name = folder_.part_path(part_name())] { file->commit(name); });
  ++closed_;
}

void PartWriter::checkpoint_if_due() {
  if (std::chrono::steady_clock::now() - last_checkpoint_ >= interval_) close_part();
}

void PartWriter::checkpoint() {
  close_part();
  if (commit_.valid()) commit_.get();
}

DraftResult* PartWriter::lone_part(std::uint64_t paths) {
  return open_ && open_->tally().paths == paths ? open_.get() : nullptr;
}

}  // namespace clockrace
