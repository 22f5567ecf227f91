#include <clockrace/io/cluster/part_writer.hpp>

namespace clockrace {

PartWriter::PartWriter(const WorkFolder& folder, int rank, const StudyRecord& record, const ResultColumns& columns,
                       const Identity& identity, double checkpoint_seconds)
    : folder_(folder),
      part_(folder.part_path(rank)),
      checkpoint_draft_(folder.checkpoint_draft_path(rank)),
      record_(record),
      columns_(columns),
      identity_(identity),
      interval_(checkpoint_seconds) {}

PartWriter::~PartWriter() {
  if (commit_.valid()) commit_.wait();
  const bool is_finished = draft_ && draft_->file().is_whole();
  draft_.reset();
  if (!is_finished) trim_chunks(part_);
}

void PartWriter::store(PackedBlock& block) {
  if (!draft_) draft_.emplace(chunks_path(part_), record_, columns_, identity_);
  draft_->write([&](ResultWriter& writer) { writer.store(block, new_places_); });
  if (!new_places_.empty()) draft_->file().vouch_for(new_places_.back().address + new_places_.back().size);
  stored_ += block.tally.paths;
}

void PartWriter::start_checkpoint() {
  await_checkpoint();
  if (saved_ == stored_) return;
  folder_.require_ownership();
  last_checkpoint_ = std::chrono::steady_clock::now();
  if (!places_) places_.emplace(places_path(part_));
  places_->append(std::as_bytes(std::span(new_places_)));
  placed_ += std::exchange(new_places_, {}).size();
  checkpoint_.emplace(checkpoint_draft_);
  draft_->write([&](ResultWriter& writer) { writer.write_checkpoint(checkpoint_draft_, placed_); });
  saved_ = stored_;
  commit_ = std::async(std::launch::async, [this] {
    draft_->file().keep();
    places_->keep();
    checkpoint_->commit(part_);
  });
}

void PartWriter::await_checkpoint() {
  if (commit_.valid()) commit_.get();
}

void PartWriter::checkpoint_if_due() {
  if (commit_.valid() && commit_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  await_checkpoint();
  if (std::chrono::steady_clock::now() - last_checkpoint_ >= interval_) start_checkpoint();
}

void PartWriter::checkpoint() {
  start_checkpoint();
  await_checkpoint();
}

void PartWriter::close() {
  DraftResult* draft = hand_over();
  if (!draft) return;
  folder_.require_ownership();
  draft->write([](ResultWriter& writer) { writer.close_part(); });
  draft->file().commit(part_);
  std::error_code ignored;
  std::filesystem::remove(places_path(part_), ignored);
  draft_.reset();
  saved_ = stored_;
}

DraftResult* PartWriter::hand_over() {
  await_checkpoint();
  return draft_ ? &*draft_ : nullptr;
}

}  // namespace clockrace
